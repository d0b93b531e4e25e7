// pthread_barrier_*. Unlike lock2's own barrier, it takes more threads than its count, and any thread that has passed
// may destroy it at once.
#include <bit>
#include <climits>

#include "lib/events.hpp"
#include "lib/policy/spin.hpp"
#include "lib/preload/libc.hpp"

namespace lock2::preload {
namespace {

using internal::WaitEvent;
using internal::WaitKind;

constexpr std::uint32_t kSleeping = Barrier::kSleeping;
constexpr std::uint32_t kOne = Barrier::kOne;

// A futex has 32 bits, so threads sleep on a counter's low half.
template <class Counter>
const std::uint32_t* futex_of(const Counter& counter) {
  static_assert(std::endian::native == std::endian::little);
  return reinterpret_cast<const std::uint32_t*>(&counter);
}

// Waits until `is_enough` accepts the counter's value.
template <class Counter, class IsEnough>
void await(Counter& counter, IsEnough is_enough) {
  const std::atomic_ref word(counter);
  if (internal::spin_for_event([&] { return is_enough(word.load(std::memory_order_acquire)); })) return;
  for (Counter seen = 0; !is_enough(seen = word.load(std::memory_order_acquire));) {
    if ((seen & kSleeping) == 0 && !word.compare_exchange_weak(seen, seen | kSleeping)) continue;
    platform::futexsleep(futex_of(counter), static_cast<std::uint32_t>(seen | kSleeping), {});
  }
}

// The barrier may be freed as soon as this has counted the thread.
void depart(Barrier& barrier) {
  const std::uint32_t before = std::atomic_ref(barrier.departures).fetch_add(kOne, std::memory_order_release);
  if ((before & kSleeping) != 0) platform::futexwakeup(&barrier.departures, 1);
}

int wait(Barrier& barrier) {
  const std::atomic_ref arrivals(barrier.arrivals);
  const std::uint64_t before = arrivals.fetch_add(kOne, std::memory_order_acq_rel);
  const std::uint64_t end_of_round = (before / kOne / barrier.count + 1) * barrier.count;
  if (before / kOne + 1 != end_of_round) {
    const WaitEvent event(&barrier, WaitKind::kBarrier);
    await(barrier.arrivals, [=](std::uint64_t seen) { return seen / kOne >= end_of_round; });
    event.end(true);
    depart(barrier);
    return 0;
  }
  if ((before & kSleeping) != 0) {
    // This also wakes any sleeper of a later round, which then raises the flag again.
    arrivals.fetch_and(~std::uint64_t{kSleeping}, std::memory_order_relaxed);
    platform::futexwakeup(futex_of(barrier.arrivals), INT_MAX);
  }
  depart(barrier);
  return PTHREAD_BARRIER_SERIAL_THREAD;
}

// Waits for the threads of the rounds that are over, which may still be looking at the barrier.
int destroy(Barrier& barrier) {
  const std::uint64_t arrived = load<kRelaxed>(barrier.arrivals) / kOne;
  const auto all = static_cast<std::uint32_t>((arrived - arrived % barrier.count) * kOne);
  const auto all_have_left = [=](std::uint32_t seen) { return (seen & ~kSleeping) == all; };
  if (!all_have_left(load<internal::kAcquire>(barrier.departures))) await(barrier.departures, all_have_left);
  return 0;
}

}  // namespace
}  // namespace lock2::preload

using namespace lock2::preload;

LOCK2_EXPORT int pthread_barrier_wait(pthread_barrier_t* barrier) noexcept {
  if (is_ours(barrier)) return wait(view(barrier));
  const WaitEvent event(barrier, WaitKind::kBarrier);
  const int result = libc.pthread_barrier_wait(barrier);
  event.end(true);
  return result;
}

LOCK2_EXPORT int pthread_barrier_destroy(pthread_barrier_t* barrier) noexcept {
  return route<destroy, &Libc::pthread_barrier_destroy>(barrier);
}
