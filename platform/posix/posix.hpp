// Shared by the files that run on a POSIX system.
#pragma once

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <limits>

#include "platform/timeout.hpp"

namespace lock2::platform {

class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

// A time past the end of a 32-bit time_t becomes its last second.
inline timespec to_timespec(Nanos nanos) {
  timespec time{};
  time.tv_sec = static_cast<time_t>(std::min<Nanos>(nanos / kSecond, std::numeric_limits<time_t>::max()));
  time.tv_nsec = static_cast<long>(nanos % kSecond);
  return time;
}

inline clockid_t to_clockid(Timeout::Kind clock) {
  return clock == Timeout::Kind::kRealtime ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

// Asks the kernel to zero the epoch's page in a forked child. It runs at load, or at the first fork_epoch if sooner.
void prepare_fork_epoch();

// The epoch for a process that has none yet. Threads that race may get different values; the first one stored wins.
std::uint32_t new_epoch();

}  // namespace lock2::platform
