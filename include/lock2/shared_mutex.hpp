// The types of <shared_mutex>, on lock2_rwlock_t. Writers do not starve, so a thread that takes a second shared lock
// can deadlock with a waiting writer. The standard forbids that too, but libstdc++ lets it pass.
#pragma once

#include <lock2/rwlock.h>

#include <lock2/detail/chrono.hpp>
#include <lock2/guards.hpp>

namespace lock2 {

class LOCK2_CAPABILITY("shared_mutex") shared_mutex {
 public:
  using native_handle_type = lock2_rwlock_t*;

  constexpr shared_mutex() noexcept = default;
  shared_mutex(const shared_mutex&) = delete;
  shared_mutex& operator=(const shared_mutex&) = delete;

  void lock() noexcept LOCK2_ACQUIRES() { lock2_rwlock_wrlock(&rwlock_); }
  [[nodiscard]] bool try_lock() noexcept LOCK2_TRY_ACQUIRES(true) { return lock2_rwlock_trywrlock(&rwlock_); }
  void unlock() noexcept LOCK2_RELEASES() { lock2_rwlock_wrunlock(&rwlock_); }

  void lock_shared() noexcept LOCK2_ACQUIRES_SHARED() { lock2_rwlock_rdlock(&rwlock_); }
  [[nodiscard]] bool try_lock_shared() noexcept LOCK2_TRY_ACQUIRES_SHARED(true) {
    return lock2_rwlock_tryrdlock(&rwlock_);
  }
  void unlock_shared() noexcept LOCK2_RELEASES_SHARED() { lock2_rwlock_rdunlock(&rwlock_); }

  native_handle_type native_handle() noexcept { return &rwlock_; }

 private:
  lock2_rwlock_t rwlock_ = LOCK2_RWLOCK_INIT;
};

class LOCK2_CAPABILITY("shared_mutex") shared_timed_mutex : public shared_mutex {
 public:
  template <class Rep, class Period>
  [[nodiscard]] bool try_lock_for(const std::chrono::duration<Rep, Period>& timeout) LOCK2_TRY_ACQUIRES(true) {
    return detail::try_lock_by(lock2_rwlock_wrlock_until, native_handle(), detail::timeout_deadline(timeout));
  }

  template <class Clock, class Duration>
  [[nodiscard]] bool try_lock_until(const std::chrono::time_point<Clock, Duration>& time) LOCK2_TRY_ACQUIRES(true) {
    return detail::try_lock_by(lock2_rwlock_wrlock_until, native_handle(), detail::clock_deadline<Clock>(time));
  }

  template <class Rep, class Period>
  [[nodiscard]] bool try_lock_shared_for(const std::chrono::duration<Rep, Period>& timeout)
      LOCK2_TRY_ACQUIRES_SHARED(true) {
    return detail::try_lock_by(lock2_rwlock_rdlock_until, native_handle(), detail::timeout_deadline(timeout));
  }

  template <class Clock, class Duration>
  [[nodiscard]] bool try_lock_shared_until(const std::chrono::time_point<Clock, Duration>& time)
      LOCK2_TRY_ACQUIRES_SHARED(true) {
    return detail::try_lock_by(lock2_rwlock_rdlock_until, native_handle(), detail::clock_deadline<Clock>(time));
  }
};

}  // namespace lock2
