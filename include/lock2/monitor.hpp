// The monitor and Java's `synchronized`. monitor.h says what each call does; where it returns an error other than a
// timeout, these abort with a message.
#pragma once

#include <lock2/detail/cxx17.hpp>
#if LOCK2_HAS_CXX17

#include <lock2/monitor.h>

#include <lock2/detail/chrono.hpp>
#include <lock2/guards.hpp>
#include <utility>

namespace lock2 {

// A recursive timed mutex and a condition variable in 8 bytes. The waits and notifies need the monitor held.
class LOCK2_CAPABILITY("monitor") monitor {
 public:
  using native_handle_type = lock2_monitor_t*;

  constexpr monitor() noexcept = default;
  monitor(const monitor&) = delete;
  monitor& operator=(const monitor&) = delete;

  LOCK2_FORCE_INLINE void lock() noexcept LOCK2_ACQUIRES() { abort_on(lock2_monitor_enter(&monitor_)); }
  [[nodiscard]] LOCK2_FORCE_INLINE bool try_lock() noexcept LOCK2_TRY_ACQUIRES(true) {
    return lock2_monitor_try_enter(&monitor_);
  }
  LOCK2_FORCE_INLINE void unlock() noexcept LOCK2_RELEASES() { abort_on(lock2_monitor_exit(&monitor_)); }

  template <class Rep, class Period>
  [[nodiscard]] bool try_lock_for(const std::chrono::duration<Rep, Period>& timeout) LOCK2_TRY_ACQUIRES(true) {
    return detail::try_lock_by(lock2_monitor_enter_until, &monitor_, detail::timeout_deadline(timeout));
  }

  template <class Clock, class Duration>
  [[nodiscard]] bool try_lock_until(const std::chrono::time_point<Clock, Duration>& time) LOCK2_TRY_ACQUIRES(true) {
    return detail::try_lock_by(lock2_monitor_enter_until, &monitor_, detail::clock_deadline<Clock>(time));
  }

  void wait() noexcept { abort_on(lock2_monitor_wait(&monitor_)); }

  template <class Predicate>
  void wait(Predicate ready) {
    while (!ready()) wait();
  }

  // The timed waits return what `ready` returned last.
  template <class Rep, class Period, class Predicate>
  bool wait_for(const std::chrono::duration<Rep, Period>& timeout, Predicate ready) {
    return wait_by(detail::timeout_deadline(timeout), ready);
  }

  template <class Clock, class Duration, class Predicate>
  bool wait_until(const std::chrono::time_point<Clock, Duration>& time, Predicate ready) {
    return wait_by(detail::clock_deadline<Clock>(time), ready);
  }

  void notify_one() noexcept { abort_on(lock2_monitor_notify(&monitor_)); }
  void notify_all() noexcept { abort_on(lock2_monitor_notify_all(&monitor_)); }

  [[nodiscard]] bool held() const noexcept { return lock2_monitor_held(&monitor_); }
  [[nodiscard]] lock2_monitor_snapshot_t inspect() const noexcept { return lock2_monitor_inspect(&monitor_); }

  native_handle_type native_handle() noexcept { return &monitor_; }

 private:
  LOCK2_FORCE_INLINE static void abort_on(int error) noexcept {
    if (LOCK2_LIKELY(error == 0)) return;
    if (error == EPERM) lock2_fatal("unlock, wait or notify on a monitor that this thread does not hold");
    lock2_fatal(error == EAGAIN ? "monitor locked too many times" : "no memory for a monitor's record");
  }

  template <class Deadline, class Predicate>
  bool wait_by(const Deadline& deadline, Predicate& ready) {
    while (!ready()) {
      const timespec time = deadline.end_of_sleep();
      const int error = lock2_monitor_wait_until(&monitor_, Deadline::clock, &time);
      if (error != ETIMEDOUT) abort_on(error);
      if (deadline.has_passed()) return static_cast<bool>(ready());
    }
    return true;
  }

  lock2_monitor_t monitor_ = LOCK2_MONITOR_INIT;
};

// Calls `callable` inside `object` and returns its result. An exception releases the monitor on its way out.
template <class Callable>
decltype(auto) synchronized(monitor& object, Callable&& callable) {
  const lock_guard<monitor> held(object);
  return std::forward<Callable>(callable)();
}

}  // namespace lock2

#endif
