// The futex call's operations and results.
#pragma once

#include <sys/syscall.h>

#include <cerrno>

#include "platform/platform.hpp"

namespace lock2::platform {

// For calls that pass no time, or a time of zero. Newer 32-bit targets have only the second.
#ifdef SYS_futex
inline constexpr long kFutexCall = SYS_futex;
#else
inline constexpr long kFutexCall = SYS_futex_time64;
#endif

// From the kernel's ABI, as musl comes without <linux/futex.h>. glibc's locks use all but the requeue.
inline constexpr int kFutexWaitRelative = 128;
inline constexpr int kFutexWaitAbsolute = 128 | 9;
inline constexpr int kFutexWake = 128 | 1;
inline constexpr int kFutexRequeue = 128 | 4;
inline constexpr int kFutexRealtime = 256;

// As in glibc, only a wait with a deadline needs the absolute form.
inline int futex_wait_operation(Timeout::Kind kind) {
  return kind == Timeout::Kind::kRealtime    ? kFutexWaitAbsolute | kFutexRealtime
         : kind == Timeout::Kind::kMonotonic ? kFutexWaitAbsolute
                                             : kFutexWaitRelative;
}

// How a wait ended, from what the call returned and from errno.
inline Sleep futex_wait_result(long returned) {
  if (returned == 0) return Sleep::kWoken;
  return errno == ETIMEDOUT ? Sleep::kTimedOut : errno == EINTR ? Sleep::kInterrupted : Sleep::kChanged;
}

}  // namespace lock2::platform
