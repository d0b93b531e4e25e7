// From std::chrono to the deadlines of the C API. Not part of the API.
#pragma once

#include <lock2/detail/cxx17.hpp>
#if LOCK2_HAS_CXX17

#include <lock2/deadline.h>

#include <limits>
#include <mutex>  // Its timed calls need the durations and clocks. <chrono> would add calendars and formatting.
#include <type_traits>

namespace lock2::detail {

template <class Period>
using real_duration = std::chrono::duration<long double, Period>;

// Rounds up, so that no wait ends early, and saturates where duration_cast would overflow. NaN is the distant past.
template <class To, class Rep, class Period>
To saturate(const std::chrono::duration<Rep, Period>& from) {
  // Where long double has only 53 bits, it cannot tell the last few counts from those past the end.
  constexpr long double kSafe = 1 - 1e-15L;
  const long double count = real_duration<typename To::period>(from).count();
  if (!(count > kSafe * static_cast<long double>((To::min)().count()))) return (To::min)();
  if (count >= kSafe * static_cast<long double>((To::max)().count())) return (To::max)();
  if constexpr (std::is_convertible_v<std::chrono::duration<Rep, Period>, To>) {
    return from;
  } else {
    const To truncated(static_cast<typename To::rep>(count));
    return static_cast<long double>(truncated.count()) < count ? truncated + To(1) : truncated;
  }
}

// A time on any clock. The C API sleeps on two only, so a sleep may end before the time has passed on another.
template <class Clock>
class clock_deadline {
 public:
  static constexpr bool on_wall_clock = std::is_same_v<Clock, std::chrono::system_clock>;
  static constexpr lock2_clock_t clock = on_wall_clock ? LOCK2_CLOCK_REALTIME : LOCK2_CLOCK_MONOTONIC;

  template <class Duration>
  explicit clock_deadline(const std::chrono::time_point<Clock, Duration>& time)
      : since_epoch_(saturate<typename Clock::duration>(time.time_since_epoch())) {}

  [[nodiscard]] bool has_passed() const { return Clock::now().time_since_epoch() >= since_epoch_; }

  // When to stop sleeping, on `clock`.
  [[nodiscard]] timespec end_of_sleep() const {
    using std::chrono::nanoseconds;
    if constexpr (on_wall_clock) {
      constexpr nanoseconds::rep kSecond = std::nano::den;
      const nanoseconds::rep count = saturate<nanoseconds>(since_epoch_).count();
      timespec time{};
      if (count <= 0) return time;
      constexpr auto kLast = (std::numeric_limits<time_t>::max)();
      time.tv_sec = count / kSecond > kLast ? kLast : static_cast<time_t>(count / kSecond);
      time.tv_nsec = static_cast<long>(count % kSecond);
      return time;
    } else {
      using real = real_duration<typename Clock::period>;
      const real left = real(since_epoch_) - real(Clock::now().time_since_epoch());
      return lock2_deadline_after(clock, saturate<nanoseconds>(left).count());
    }
  }

 private:
  typename Clock::duration since_epoch_;
};

// A timeout, fixed when it starts.
class timeout_deadline {
 public:
  static constexpr lock2_clock_t clock = LOCK2_CLOCK_MONOTONIC;

  template <class Rep, class Period>
  explicit timeout_deadline(const std::chrono::duration<Rep, Period>& timeout)
      : time_(lock2_deadline_after(clock, saturate<std::chrono::nanoseconds>(timeout).count())) {}

  [[nodiscard]] bool has_passed() const {
    const timespec now = lock2_deadline_after(clock, 0);
    return now.tv_sec != time_.tv_sec ? now.tv_sec > time_.tv_sec : now.tv_nsec >= time_.tv_nsec;
  }

  [[nodiscard]] timespec end_of_sleep() const { return time_; }

 private:
  timespec time_;
};

// A time too late ever to come, for which the library sets no timer.
struct no_deadline {
  static constexpr lock2_clock_t clock = LOCK2_CLOCK_MONOTONIC;

  [[nodiscard]] static bool has_passed() { return false; }
  [[nodiscard]] static timespec end_of_sleep() {
    timespec time{};
    time.tv_sec = (std::numeric_limits<time_t>::max)();
    return time;
  }
};

// Calls a C function of the form lock_until until it has the lock, or the deadline has passed on its own clock.
template <class LockUntil, class Lock, class Deadline>
bool try_lock_by(LockUntil lock_until, Lock* lock, const Deadline& deadline) {
  for (;;) {
    const timespec time = deadline.end_of_sleep();
    const int error = lock_until(lock, Deadline::clock, &time);
    if (error != ETIMEDOUT || deadline.has_passed()) return error == 0;
  }
}

// Adds the timed calls to a Mutex, whose `lock_until` is that C function.
template <class Mutex>
class LOCK2_CAPABILITY("mutex") with_timeouts : public Mutex {
 public:
  template <class Rep, class Period>
  [[nodiscard]] bool try_lock_for(const std::chrono::duration<Rep, Period>& timeout) LOCK2_TRY_ACQUIRES(true) {
    return detail::try_lock_by(Mutex::lock_until, this->native_handle(), timeout_deadline(timeout));
  }

  template <class Clock, class Duration>
  [[nodiscard]] bool try_lock_until(const std::chrono::time_point<Clock, Duration>& time) LOCK2_TRY_ACQUIRES(true) {
    return detail::try_lock_by(Mutex::lock_until, this->native_handle(), clock_deadline<Clock>(time));
  }
};

}  // namespace lock2::detail

#endif
