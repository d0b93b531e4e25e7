// Conversions between the kinds of timeout, for back ends that have only some of them.
#pragma once

#include "platform/platform.hpp"

namespace lock2::platform {

// For back ends that wait only until a time on a clock.
inline Timeout to_absolute(Timeout timeout) {
  if (timeout.kind != Timeout::Kind::kRelative) return timeout;
  return {Timeout::Kind::kMonotonic, now(Timeout::Kind::kMonotonic) + timeout.nanos};
}

// For back ends that wait only for a duration: how long to wait next, or 0 once `until` has passed. `until` is on a
// clock. A long wait goes in slices, so that it notices when the wall clock is set.
inline Nanos next_slice(Timeout until) {
  const Nanos left = until.nanos - now(until.kind);
  if (left <= 0) return 0;
  return left < kSecond ? left : kSecond;
}

}  // namespace lock2::platform
