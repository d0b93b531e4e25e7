// The types of <shared_mutex>, on lock2_rwlock_t, with Boost's calls for upgrading and downgrading. New readers wait
// behind a waiting writer, but a thread that already holds a shared lock may take another.
//
// An upgrade lock is a shared lock that one thread holds at a time. No writer gets in during any conversion, and a
// conversion that fails keeps the lock that the caller held.
#pragma once

#include <lock2/detail/cxx17.hpp>
#if LOCK2_HAS_CXX17

#include <lock2/held.h>
#include <lock2/rwlock.h>

#include <lock2/detail/chrono.hpp>
#include <lock2/guards.hpp>
#include <lock2/upgrade_lock.hpp>

namespace lock2 {

class LOCK2_CAPABILITY("shared_mutex") shared_mutex {
 public:
  using native_handle_type = lock2_rwlock_t*;

  constexpr shared_mutex() noexcept = default;
  shared_mutex(const shared_mutex&) = delete;
  shared_mutex& operator=(const shared_mutex&) = delete;

  LOCK2_FORCE_INLINE void lock() LOCK2_ACQUIRES() { lock2_rwlock_wrlock(&rwlock_); }
  [[nodiscard]] LOCK2_FORCE_INLINE bool try_lock() noexcept LOCK2_TRY_ACQUIRES(true) {
    return lock2_rwlock_trywrlock(&rwlock_);
  }
  LOCK2_FORCE_INLINE void unlock() noexcept LOCK2_RELEASES() { lock2_rwlock_wrunlock(&rwlock_); }

  LOCK2_FORCE_INLINE void lock_shared() LOCK2_ACQUIRES_SHARED() { lock2_rwlock_rdlock(&rwlock_); }
  [[nodiscard]] LOCK2_FORCE_INLINE bool try_lock_shared() noexcept LOCK2_TRY_ACQUIRES_SHARED(true) {
    return lock2_rwlock_tryrdlock(&rwlock_);
  }
  LOCK2_FORCE_INLINE void unlock_shared() noexcept LOCK2_RELEASES_SHARED() { lock2_rwlock_rdunlock(&rwlock_); }

  // These two abort with a message if the lock is not held. See held.h.
  void assert_held() const noexcept LOCK2_ASSERTS() { lock2_rwlock_assert_held(&rwlock_); }
  void assert_held_shared() const noexcept LOCK2_ASSERTS_SHARED() { lock2_rwlock_assert_read_held(&rwlock_); }

  LOCK2_FORCE_INLINE void lock_upgrade() LOCK2_ACQUIRES_SHARED() { lock2_rwlock_uplock(&rwlock_); }
  [[nodiscard]] LOCK2_FORCE_INLINE bool try_lock_upgrade() noexcept LOCK2_TRY_ACQUIRES_SHARED(true) {
    return lock2_rwlock_tryuplock(&rwlock_);
  }
  LOCK2_FORCE_INLINE void unlock_upgrade() noexcept LOCK2_RELEASES_SHARED() { lock2_rwlock_upunlock(&rwlock_); }

  // Waits for the other readers to leave, so the caller must hold no shared lock as well.
  void unlock_upgrade_and_lock() LOCK2_CONVERTS_TO_EXCLUSIVE() { lock2_rwlock_upgrade(&rwlock_); }

  void unlock_and_lock_upgrade() noexcept LOCK2_CONVERTS_TO_SHARED() { lock2_rwlock_downgrade_to_upgradable(&rwlock_); }
  void unlock_and_lock_shared() noexcept LOCK2_CONVERTS_TO_SHARED() { lock2_rwlock_downgrade(&rwlock_); }
  void unlock_upgrade_and_lock_shared() noexcept LOCK2_REQUIRES_SHARED(this) LOCK2_UNCHECKED {
    lock2_rwlock_downgrade_upgradable(&rwlock_);
  }

  // Clang's analysis cannot follow a conversion that may fail, and treats the lock as still shared after these.
  [[nodiscard]] bool try_unlock_upgrade_and_lock() noexcept LOCK2_REQUIRES_SHARED(this) {
    return lock2_rwlock_tryupgrade(&rwlock_);
  }
  [[nodiscard]] bool try_unlock_shared_and_lock_upgrade() noexcept LOCK2_REQUIRES_SHARED(this) LOCK2_UNCHECKED {
    return drops_shared_if(try_lock_upgrade());
  }
  [[nodiscard]] bool try_unlock_shared_and_lock() noexcept LOCK2_REQUIRES_SHARED(this) {
    return try_unlock_shared_and_lock_upgrade() && returns_to_shared_unless(try_unlock_upgrade_and_lock());
  }

  native_handle_type native_handle() noexcept { return &rwlock_; }

 protected:
  // A shared lock becomes exclusive by taking the upgrade lock, dropping the shared one, and upgrading. These two
  // helpers get the result of the first or the last step, clean up after it, and return it.
  bool drops_shared_if(bool has_upgrade) noexcept LOCK2_UNCHECKED {
    if (has_upgrade) unlock_shared();
    return has_upgrade;
  }

  bool returns_to_shared_unless(bool is_exclusive) noexcept LOCK2_UNCHECKED {
    if (!is_exclusive) unlock_upgrade_and_lock_shared();
    return is_exclusive;
  }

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

  template <class Rep, class Period>
  [[nodiscard]] bool try_lock_upgrade_for(const std::chrono::duration<Rep, Period>& timeout)
      LOCK2_TRY_ACQUIRES_SHARED(true) {
    return lock_upgrade_by(detail::timeout_deadline(timeout));
  }

  template <class Clock, class Duration>
  [[nodiscard]] bool try_lock_upgrade_until(const std::chrono::time_point<Clock, Duration>& time)
      LOCK2_TRY_ACQUIRES_SHARED(true) {
    return lock_upgrade_by(detail::clock_deadline<Clock>(time));
  }

  template <class Rep, class Period>
  [[nodiscard]] bool try_unlock_upgrade_and_lock_for(const std::chrono::duration<Rep, Period>& timeout)
      LOCK2_REQUIRES_SHARED(this) {
    return upgrade_by(detail::timeout_deadline(timeout));
  }

  template <class Clock, class Duration>
  [[nodiscard]] bool try_unlock_upgrade_and_lock_until(const std::chrono::time_point<Clock, Duration>& time)
      LOCK2_REQUIRES_SHARED(this) {
    return upgrade_by(detail::clock_deadline<Clock>(time));
  }

  template <class Rep, class Period>
  [[nodiscard]] bool try_unlock_shared_and_lock_upgrade_for(const std::chrono::duration<Rep, Period>& timeout)
      LOCK2_REQUIRES_SHARED(this) {
    return drops_shared_if(lock_upgrade_by(detail::timeout_deadline(timeout)));
  }

  template <class Clock, class Duration>
  [[nodiscard]] bool try_unlock_shared_and_lock_upgrade_until(const std::chrono::time_point<Clock, Duration>& time)
      LOCK2_REQUIRES_SHARED(this) {
    return drops_shared_if(lock_upgrade_by(detail::clock_deadline<Clock>(time)));
  }

  template <class Rep, class Period>
  [[nodiscard]] bool try_unlock_shared_and_lock_for(const std::chrono::duration<Rep, Period>& timeout)
      LOCK2_REQUIRES_SHARED(this) {
    return upgrade_shared_by(detail::timeout_deadline(timeout));
  }

  template <class Clock, class Duration>
  [[nodiscard]] bool try_unlock_shared_and_lock_until(const std::chrono::time_point<Clock, Duration>& time)
      LOCK2_REQUIRES_SHARED(this) {
    return upgrade_shared_by(detail::clock_deadline<Clock>(time));
  }

 private:
  template <class Deadline>
  bool lock_upgrade_by(const Deadline& deadline) {
    return detail::try_lock_by(lock2_rwlock_uplock_until, native_handle(), deadline);
  }

  template <class Deadline>
  bool upgrade_by(const Deadline& deadline) {
    return detail::try_lock_by(lock2_rwlock_upgrade_until, native_handle(), deadline);
  }

  template <class Deadline>
  bool upgrade_shared_by(const Deadline& deadline) {
    return drops_shared_if(lock_upgrade_by(deadline)) && returns_to_shared_unless(upgrade_by(deadline));
  }
};

using upgrade_mutex = shared_timed_mutex;

}  // namespace lock2

#endif
