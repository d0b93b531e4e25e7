#include "lib/phase.hpp"

#include "lib/events.hpp"
#include "lib/park/park.hpp"
#include "lib/policy/spin.hpp"

namespace lock2::internal {
namespace {

// A spinner looks once in this time for each further arrival that is needed, so that polling does not grow with them.
constexpr Nanos kPollPerArrival = 40;

}  // namespace

bool spin_out_phase(lock2_phase_t& phase, std::uint32_t number) {
  Phase seen = Phase::of(phase);
  const auto others = [&seen] { return std::max(seen.pending, 1U) - 1; };
  return spin_for_event([&] { return (seen = Phase::of(phase)).number() != number; }, others(),
                        [&] { return kPollPerArrival * others(); });
}

bool sleep_out_phase(lock2_phase_t& phase, std::uint32_t number, const lock2_waiter_t* waiter, Timeout timeout) {
  Parking parking(waiter);
  for (Sleep how = Sleep::kChanged;;) {
    const Phase seen = Phase::of(phase);
    if (seen.number() != number || how == Sleep::kTimedOut) return seen.number() != number;
    if (!seen.has_sleepers() && !seen.replace(phase, {seen.key | 1, seen.pending})) continue;
    how = parking.park(phase.key, seen.key | 1, timeout);
    // A waiter with no M, or with signals, may never see its timer end.
    if (timeout.kind != Timeout::Kind::kNever &&
        (timeout.kind == Timeout::Kind::kRelative || platform::now(timeout.kind) >= timeout.nanos)) {
      how = Sleep::kTimedOut;
    }
  }
}

int wait_for_arrivals(lock2_phase_t& phase, std::uint32_t number, const lock2_waiter_t* waiter,
                      const Deadline& deadline) {
  if (Phase::of(phase).number() != number) return 0;
  if (!deadline.is_valid()) return EINVAL;
  if (deadline.has_passed()) return ETIMEDOUT;
  const WaitEvent event(&phase, WaitKind::kBarrier);
  const bool is_over = (waiter == nullptr && spin_out_phase(phase, number)) ||
                       sleep_out_phase(phase, number, waiter, deadline.timeout());
  event.end(is_over);
  return is_over ? 0 : ETIMEDOUT;
}

void wake_arrivals(const lock2_phase_t& phase, Phase last) {
  if (!last.has_sleepers()) return;
  report_contended_release(&phase);
  unpark(&phase.key, kAll);
}

}  // namespace lock2::internal
