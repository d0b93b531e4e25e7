#include "lib/deadline.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace lock2::internal {
namespace {

using platform::kSecond;
using platform::Nanos;
using platform::Timeout;

// Later times, from the year 2262 on, never come.
constexpr Nanos kLastSecond = std::numeric_limits<Nanos>::max() / kSecond - 1;

Timeout::Kind kind_of(lock2_clock_t clock) {
  return clock == LOCK2_CLOCK_REALTIME ? Timeout::Kind::kRealtime : Timeout::Kind::kMonotonic;
}

timespec split_seconds(Nanos nanos) {
  timespec time{};
  time.tv_sec = static_cast<time_t>(std::min<Nanos>(nanos / kSecond, std::numeric_limits<time_t>::max()));
  time.tv_nsec = static_cast<long>(nanos % kSecond);
  return time;
}

}  // namespace

Deadline::Deadline(lock2_clock_t clock, const timespec* time) {
  if (time == nullptr) return;
  valid_ = (clock == LOCK2_CLOCK_REALTIME || clock == LOCK2_CLOCK_MONOTONIC) && time->tv_nsec >= 0 &&
           time->tv_nsec < kSecond;
  if (!valid_ || std::cmp_greater(time->tv_sec, kLastSecond)) return;
  timeout_ = {kind_of(clock), time->tv_sec < 0 ? 0 : Nanos{time->tv_sec} * kSecond + time->tv_nsec};
}

// The nap is on the deadline's own clock, so that setting the wall clock past the deadline ends the wait at once.
Timeout Deadline::or_after(Nanos nap) const {
  if (!is_set()) return {Timeout::Kind::kRelative, nap};
  return {timeout_.kind, std::min(timeout_.nanos, platform::now(timeout_.kind) + nap)};
}

PublicDeadline::PublicDeadline(Timeout timeout)
    : clock_(timeout.kind == Timeout::Kind::kRealtime ? LOCK2_CLOCK_REALTIME : LOCK2_CLOCK_MONOTONIC),
      time_(timeout.kind == Timeout::Kind::kRelative ? lock2_deadline_after(clock_, timeout.nanos)
                                                     : split_seconds(timeout.nanos)),
      never_(timeout.kind == Timeout::Kind::kNever) {}

}  // namespace lock2::internal

timespec lock2_deadline_after(lock2_clock_t clock, std::int64_t nanoseconds) {
  using namespace lock2::internal;
  const Nanos now = lock2::platform::now(kind_of(clock));
  return split_seconds(now + std::clamp(nanoseconds, -now, std::numeric_limits<Nanos>::max() - now));
}
