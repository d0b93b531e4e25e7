// The barrier. Its last arrival leaves the phase with nothing pending, runs the completion, and then starts the next.
#include <lock2/barrier.h>

#include "lib/phase.hpp"

lock2_arrival_t lock2_barrier_arrive_slow(lock2_barrier_t* barrier, std::uint32_t count) {
  using namespace lock2::internal;
  const std::uint64_t arrivals = Phase{0, count}.bits();
  const auto before =
      std::bit_cast<Phase>(lock2_atomic_add_u64(&Phase::bits_of(barrier->phase), 0 - arrivals) + arrivals);
  if (count == 0) lock2_fatal("a barrier was given a count of no arrivals");
  if (count > before.pending) lock2_fatal("a barrier got more arrivals than its phase expects");
  return {before.number(), count == before.pending};
}

void lock2_barrier_advance_slow(lock2_barrier_t* barrier, std::uint32_t phase) {
  using namespace lock2::internal;
  wake_arrivals(barrier->phase, Phase::after(phase, load<kRelaxed>(barrier->expected)).swap_into(barrier->phase));
}

int lock2_barrier_wait_slow(lock2_barrier_t* barrier, std::uint32_t phase, const lock2_waiter_t* waiter,
                            lock2_clock_t clock, const timespec* deadline) {
  return lock2::internal::wait_for_arrivals(barrier->phase, phase, waiter, {clock, deadline});
}
