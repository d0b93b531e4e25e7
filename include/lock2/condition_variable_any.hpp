// std::condition_variable_any, on lock2_cond_t. It may be destroyed as soon as its last waiter
// has been notified.
#pragma once

#include <lock2/detail/cxx17.hpp>
#if LOCK2_HAS_CXX17

#include <lock2/cond_any.h>

#include <condition_variable>
#include <lock2/mutex.hpp>
#include <lock2/thread.hpp>
#include <lock2/wait_group.hpp>

namespace lock2 {

using std::cv_status;

class condition_variable_any {
 public:
  constexpr condition_variable_any() noexcept = default;
  condition_variable_any(const condition_variable_any&) = delete;
  condition_variable_any& operator=(const condition_variable_any&) = delete;
  ~condition_variable_any() { stoppable_.wait(); }

  void notify_one() noexcept { lock2_cond_signal(&cond_); }
  void notify_all() noexcept { lock2_cond_broadcast(&cond_); }

  template <class Lock>
  void wait(Lock& held) {
    wait_by(held, unstoppable(), detail::no_deadline());
  }

  template <class Lock, class Predicate>
  void wait(Lock& held, Predicate ready) {
    wait_by(held, unstoppable(), detail::no_deadline(), ready);
  }

  template <class Lock, class Rep, class Period>
  cv_status wait_for(Lock& held, const std::chrono::duration<Rep, Period>& timeout) {
    return wait_by(held, unstoppable(), detail::timeout_deadline(timeout));
  }

  template <class Lock, class Rep, class Period, class Predicate>
  bool wait_for(Lock& held, const std::chrono::duration<Rep, Period>& timeout, Predicate ready) {
    return wait_by(held, unstoppable(), detail::timeout_deadline(timeout), ready);
  }

  template <class Lock, class Clock, class Duration>
  cv_status wait_until(Lock& held, const std::chrono::time_point<Clock, Duration>& time) {
    return wait_by(held, unstoppable(), detail::clock_deadline<Clock>(time));
  }

  template <class Lock, class Clock, class Duration, class Predicate>
  bool wait_until(Lock& held, const std::chrono::time_point<Clock, Duration>& time, Predicate ready) {
    return wait_by(held, unstoppable(), detail::clock_deadline<Clock>(time), ready);
  }

#ifdef __cpp_lib_jthread
  // NOLINTBEGIN(performance-unnecessary-value-param): as in the standard, the caller's token may go during the wait.
  template <class Lock, class Predicate>
  bool wait(Lock& held, stop_token token, Predicate ready) {
    return wait_by(held, token, detail::no_deadline(), ready);
  }

  template <class Lock, class Rep, class Period, class Predicate>
  bool wait_for(Lock& held, stop_token token, const std::chrono::duration<Rep, Period>& timeout, Predicate ready) {
    return wait_by(held, token, detail::timeout_deadline(timeout), ready);
  }

  template <class Lock, class Clock, class Duration, class Predicate>
  bool wait_until(Lock& held, stop_token token, const std::chrono::time_point<Clock, Duration>& time, Predicate ready) {
    return wait_by(held, token, detail::clock_deadline<Clock>(time), ready);
  }
  // NOLINTEND(performance-unnecessary-value-param)
#endif

 private:
  struct unstoppable {
    static constexpr bool stop_requested() { return false; }
  };

  template <class Lock, class Token, class Deadline, class Predicate>
  bool wait_by(Lock& held, const Token& token, const Deadline& deadline, Predicate& ready) {
    while (!token.stop_requested()) {
      if (ready()) return true;
      if (wait_by(held, token, deadline) == cv_status::timeout) break;
    }
    // Tested after the stop or the timeout, so that it sees whatever was published before.
    return static_cast<bool>(ready());
  }

  template <class Lock, class Token, class Deadline>
  cv_status wait_by(Lock& held, const Token& token, const Deadline& deadline) {
    sleep(held, token, Deadline::clock, deadline.end_of_sleep());
    return deadline.has_passed() ? cv_status::timeout : cv_status::no_timeout;
  }

  // These two return with the lock held again. If that fails, the program ends, as the standard says.
  template <class Lock>
  void sleep(Lock& held, unstoppable token, lock2_clock_t clock, const timespec& time) noexcept LOCK2_UNCHECKED {
    unlock_and_sleep(held, token, clock, time);
    held.lock();
  }

#ifdef __cpp_lib_jthread
  template <class Lock>
  void sleep(Lock& held, const stop_token& token, lock2_clock_t clock, const timespec& time) noexcept LOCK2_UNCHECKED {
    stoppable_.add();
    {
      const stop_callback on_stop(token, [this] {
        const lock_guard after_any_entry(entry_);
        notify_all();
      });
      unlock_and_sleep(held, token, clock, time);
    }
    stoppable_.done();
    held.lock();
  }
#endif

  template <class Lock, class Token>
  void unlock_and_sleep(Lock& held, const Token& token, lock2_clock_t clock, const timespec& time) LOCK2_UNCHECKED {
    auto unlock = [this, &held]() LOCK2_UNCHECKED {
      entry_.unlock();
      held.unlock();
    };
    entry_.lock();
    if (token.stop_requested()) return unlock();
    const auto call = [](void* function) { (*static_cast<decltype(unlock)*>(function))(); };
    (void)lock2_cond_wait_any(&cond_, call, &unlock, nullptr, clock, &time);
  }

  lock2_cond_t cond_ = LOCK2_COND_INIT;
  mutex entry_;           // Waiters join one at a time, though their own lock may be shared.
  wait_group stoppable_;  // The waits that a request to stop could still reach, and so this object through them.
};

}  // namespace lock2

#endif
