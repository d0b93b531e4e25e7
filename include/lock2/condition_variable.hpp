// The types of <condition_variable>, on lock2_cond_t.
#pragma once

#include <lock2/detail/cxx17.hpp>
#if LOCK2_HAS_CXX17

#include <lock2/cond.h>

#include <lock2/condition_variable_any.hpp>
#include <lock2/mutex.hpp>

namespace lock2 {

// The waits take a unique_lock that holds a lock2::mutex. As the standard says, a wait returns cv_status::timeout if
// its time has passed when it returns, even if it was notified too.
class condition_variable {
 public:
  using native_handle_type = lock2_cond_t*;

  constexpr condition_variable() noexcept = default;
  condition_variable(const condition_variable&) = delete;
  condition_variable& operator=(const condition_variable&) = delete;

  LOCK2_FORCE_INLINE void notify_one() noexcept { lock2_cond_signal(&cond_); }
  LOCK2_FORCE_INLINE void notify_all() noexcept { lock2_cond_broadcast(&cond_); }

  void wait(std::unique_lock<mutex>& held) noexcept LOCK2_UNCHECKED { lock2_cond_wait(&cond_, mutex_of(held)); }

  template <class Predicate>
  void wait(std::unique_lock<mutex>& held, Predicate ready) {
    while (!ready()) wait(held);
  }

  template <class Rep, class Period>
  cv_status wait_for(std::unique_lock<mutex>& held, const std::chrono::duration<Rep, Period>& timeout) {
    return wait_by(held, detail::timeout_deadline(timeout));
  }

  template <class Rep, class Period, class Predicate>
  bool wait_for(std::unique_lock<mutex>& held, const std::chrono::duration<Rep, Period>& timeout, Predicate ready) {
    return wait_by(held, detail::timeout_deadline(timeout), ready);
  }

  template <class Clock, class Duration>
  cv_status wait_until(std::unique_lock<mutex>& held, const std::chrono::time_point<Clock, Duration>& time) {
    return wait_by(held, detail::clock_deadline<Clock>(time));
  }

  template <class Clock, class Duration, class Predicate>
  bool wait_until(std::unique_lock<mutex>& held, const std::chrono::time_point<Clock, Duration>& time,
                  Predicate ready) {
    return wait_by(held, detail::clock_deadline<Clock>(time), ready);
  }

  native_handle_type native_handle() noexcept { return &cond_; }

 private:
  static lock2_mutex_t* mutex_of(std::unique_lock<mutex>& held) noexcept {
    if (LOCK2_UNLIKELY(!held.owns_lock())) lock2_fatal("condition wait with a unique_lock that holds no mutex");
    return held.mutex()->native_handle();
  }

  // If cancellation could unwind out of it, `held` would unlock a mutex that another thread may hold, so it is
  // noexcept.
  void sleep(std::unique_lock<mutex>& held, lock2_clock_t clock, const timespec& time) noexcept LOCK2_UNCHECKED {
    (void)lock2_cond_wait_until(&cond_, mutex_of(held), clock, &time);
  }

  // If the sleep times out before the deadline has passed on its own clock, that is reported as a spurious wake-up.
  // Sleeping again here would miss a notification sent in between.
  template <class Deadline>
  cv_status wait_by(std::unique_lock<mutex>& held, const Deadline& deadline) {
    sleep(held, Deadline::clock, deadline.end_of_sleep());
    return deadline.has_passed() ? cv_status::timeout : cv_status::no_timeout;
  }

  template <class Deadline, class Predicate>
  bool wait_by(std::unique_lock<mutex>& held, const Deadline& deadline, Predicate& ready) {
    while (!ready()) {
      if (wait_by(held, deadline) == cv_status::timeout) return static_cast<bool>(ready());
    }
    return true;
  }

  lock2_cond_t cond_ = LOCK2_COND_INIT;
};

}  // namespace lock2

#endif
