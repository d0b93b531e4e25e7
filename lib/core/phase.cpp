#include "lib/core/phase.hpp"

#include "lib/core/park.hpp"
#include "lib/events.hpp"
#include "lib/policy/plan.hpp"

namespace lock2::internal {
namespace {

// A spinner looks once in this time for each further arrival that is needed, so that polling does not grow with them.
constexpr Nanos kPollPerArrival = 40;

// Threads that slept in the last phase are woken one after the other, and so arrive about this far apart.
constexpr Nanos kSpinPerArrival = 2 * kMicrosecond;

// With more threads than CPUs, the phase needs this thread's. So it soon yields instead of pausing, which is still much
// cheaper than sleeping. It does so a few times at least, however many others then run.
constexpr Nanos kLongestPause = 2 * kMoment;
constexpr unsigned kFewestYields = 4;

// A yield that takes this long has given a whole time slice to a busy thread, where a sleeper would have been woken.
constexpr Nanos kSlowYield = 500 * kMicrosecond;

// These two return true if the phase is over.
bool pause_out_phase(lock2_phase_t& phase, std::uint32_t number) {
  SpinCredit credit(this_thread_slot().cond_misses);
  if (!credit.allows_spin()) {
    credit.record_skip();
    return false;
  }
  Spin spin(spin_up_to(kLongestPause));
  Phase seen = Phase::of(phase);
  while (seen.number() == number && spin.pause(kPollPerArrival * (std::max<Nanos>(seen.pending, 1) - 1))) {
    seen = Phase::of(phase);
  }
  credit.record(/*won=*/seen.number() != number);
  return seen.number() != number;
}

bool yield_out_phase(lock2_phase_t& phase, std::uint32_t number, Nanos patience) {
  SpinCredit credit(this_thread_slot().yield_misses);
  if (!credit.allows_spin() || (lock2_spin_get().yields == 0 && !has_default_schedule())) {
    credit.record_skip();
    return false;
  }
  const Nanos limit = spin_up_to(patience).nanoseconds;
  const Nanos began = platform::spin_clock();
  bool is_over = false;
  bool is_quick = true;
  for (unsigned yields = 0; !is_over && is_quick && (yields < kFewestYields || is_within(began, limit)); ++yields) {
    const Nanos before = platform::spin_clock();
    platform::osyield();
    is_quick = is_within(before, kSlowYield);
    is_over = Phase::of(phase).number() != number;
  }
  credit.record(/*won=*/is_quick);
  return is_over;
}

}  // namespace

bool outwait_phase(lock2_phase_t& phase, std::uint32_t number, const lock2_waiter_t* waiter, Nanos patience,
                   Timeout timeout) {
  cool_down();
  if (waiter == nullptr && patience != 0) {
    const bool is_over = pause_out_phase(phase, number) || yield_out_phase(phase, number, patience);
    count(is_over ? Counter::kSuccessfulSpins : Counter::kFailedSpins);
    if (is_over) return true;
  }
  Parking parking(waiter);
  for (bool is_late = false;;) {
    if (!is_late) parking.prepare(phase.key);
    const Phase seen = Phase::of(phase);
    if (seen.number() != number || is_late) {
      parking.leave();
      return seen.number() != number;
    }
    if (!seen.has_sleepers() && !seen.replace(phase, {seen.key | 1, seen.pending})) continue;
    count(Counter::kParks);
    const Sleep how = parking.sleep(seen.key | 1, timeout);
    is_late = how == Sleep::kTimedOut || timeout.kind == Timeout::Kind::kRelative ||
              (timeout.kind != Timeout::Kind::kNever && platform::now(timeout.kind) >= timeout.nanos);
  }
}

int wait_for_arrivals(lock2_phase_t& phase, std::uint32_t number, const lock2_waiter_t* waiter,
                      const Deadline& deadline) {
  const Phase seen = Phase::of(phase);
  if (seen.number() != number) return 0;
  if (!deadline.is_valid()) return EINVAL;
  if (deadline.has_passed()) return ETIMEDOUT;
  const WaitEvent event(&phase);
  const Nanos patience = kSpin + kSpinPerArrival * seen.pending;
  const bool is_over = outwait_phase(phase, number, waiter, patience, deadline.timeout());
  event.end(is_over);
  return is_over ? 0 : ETIMEDOUT;
}

void wake_arrivals(const lock2_phase_t& phase, Phase last) {
  if (!last.has_sleepers()) return;
  report_contended_release(&phase);
  unpark(&phase.key, kAll);
}

}  // namespace lock2::internal
