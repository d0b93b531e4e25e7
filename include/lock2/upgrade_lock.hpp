// Boost's guards for a mutex that can be upgraded, such as lock2::shared_mutex. Where the standard's guards would throw
// on misuse, these abort with a message.
#pragma once

#include <lock2/detail/cxx17.hpp>
#if LOCK2_HAS_CXX17

#include <lock2/guards.hpp>
#include <utility>

namespace lock2 {

// As unique_lock, for the upgrade lock. Clang's analysis cannot see through upgrade_to_unique_lock to the mutex, so
// this guard is annotated as exclusive from the start.
template <class Mutex>
class LOCK2_SCOPED upgrade_lock {
 public:
  using mutex_type = Mutex;

  upgrade_lock() noexcept LOCK2_UNCHECKED = default;
  explicit upgrade_lock(Mutex& lockable) LOCK2_ACQUIRES(lockable) : mutex_(&lockable) { lock(); }
  upgrade_lock(Mutex& lockable, defer_lock_t /*tag*/) noexcept LOCK2_TSA(locks_excluded(lockable))
      : mutex_(&lockable) {}
  upgrade_lock(Mutex& lockable, adopt_lock_t /*tag*/) noexcept LOCK2_REQUIRES_SHARED(lockable)
      : mutex_(&lockable), owns_(true) {}
  upgrade_lock(Mutex& lockable, try_to_lock_t /*tag*/) LOCK2_TSA(locks_excluded(lockable)) LOCK2_UNCHECKED
      : mutex_(&lockable) {
    (void)try_lock();
  }

  template <class Rep, class Period>
  upgrade_lock(Mutex& lockable, const std::chrono::duration<Rep, Period>& timeout)
      LOCK2_TSA(locks_excluded(lockable)) LOCK2_UNCHECKED : mutex_(&lockable) {
    (void)try_lock_for(timeout);
  }

  template <class Clock, class Duration>
  upgrade_lock(Mutex& lockable, const std::chrono::time_point<Clock, Duration>& time)
      LOCK2_TSA(locks_excluded(lockable)) LOCK2_UNCHECKED : mutex_(&lockable) {
    (void)try_lock_until(time);
  }

  // Takes over the writer's mutex, and downgrades it.
  explicit upgrade_lock(unique_lock<Mutex>&& writer) LOCK2_UNCHECKED {
    take_over(writer);
    if (owns_) mutex_->unlock_and_lock_upgrade();
  }

  // These three take over the reader's mutex if they can get the upgrade lock. If not, the reader keeps its lock.
  upgrade_lock(shared_lock<Mutex>&& reader, try_to_lock_t /*tag*/) LOCK2_UNCHECKED {
    if (!reader.owns_lock() || reader.mutex()->try_unlock_shared_and_lock_upgrade()) take_over(reader);
  }

  template <class Rep, class Period>
  upgrade_lock(shared_lock<Mutex>&& reader, const std::chrono::duration<Rep, Period>& timeout) LOCK2_UNCHECKED {
    if (!reader.owns_lock() || reader.mutex()->try_unlock_shared_and_lock_upgrade_for(timeout)) take_over(reader);
  }

  template <class Clock, class Duration>
  upgrade_lock(shared_lock<Mutex>&& reader, const std::chrono::time_point<Clock, Duration>& time) LOCK2_UNCHECKED {
    if (!reader.owns_lock() || reader.mutex()->try_unlock_shared_and_lock_upgrade_until(time)) take_over(reader);
  }

  upgrade_lock(upgrade_lock&& other) noexcept LOCK2_UNCHECKED { swap(other); }
  upgrade_lock& operator=(upgrade_lock&& other) noexcept LOCK2_UNCHECKED {
    upgrade_lock(std::move(other)).swap(*this);
    return *this;
  }

  ~upgrade_lock() LOCK2_RELEASES() {
    if (owns_) mutex_->unlock_upgrade();
  }

  // For unique_lock<Mutex>(std::move(guard)), which upgrades, and shared_lock<Mutex>(std::move(guard)).
  explicit operator unique_lock<Mutex>() && LOCK2_UNCHECKED {
    if (owns_) mutex_->unlock_upgrade_and_lock();
    return hand_over<unique_lock<Mutex>>();
  }

  explicit operator shared_lock<Mutex>() && LOCK2_UNCHECKED {
    if (owns_) mutex_->unlock_upgrade_and_lock_shared();
    return hand_over<shared_lock<Mutex>>();
  }

  void lock() LOCK2_ACQUIRES() {
    unlocked_mutex().lock_upgrade();
    owns_ = true;
  }

  [[nodiscard]] bool try_lock() LOCK2_TRY_ACQUIRES(true) { return owns_ = unlocked_mutex().try_lock_upgrade(); }

  template <class Rep, class Period>
  [[nodiscard]] bool try_lock_for(const std::chrono::duration<Rep, Period>& timeout) LOCK2_TRY_ACQUIRES(true) {
    return owns_ = unlocked_mutex().try_lock_upgrade_for(timeout);
  }

  template <class Clock, class Duration>
  [[nodiscard]] bool try_lock_until(const std::chrono::time_point<Clock, Duration>& time) LOCK2_TRY_ACQUIRES(true) {
    return owns_ = unlocked_mutex().try_lock_upgrade_until(time);
  }

  void unlock() LOCK2_RELEASES() {
    if (!owns_) lock2_fatal("unlock of an upgrade_lock that does not own its mutex");
    owns_ = false;
    mutex_->unlock_upgrade();
  }

  void swap(upgrade_lock& other) noexcept {
    std::swap(mutex_, other.mutex_);
    std::swap(owns_, other.owns_);
  }

  // Lets go of the mutex without unlocking it.
  Mutex* release() noexcept {
    owns_ = false;
    return std::exchange(mutex_, nullptr);
  }

  [[nodiscard]] Mutex* mutex() const noexcept { return mutex_; }
  [[nodiscard]] bool owns_lock() const noexcept { return owns_; }
  explicit operator bool() const noexcept { return owns_; }

 private:
  [[nodiscard]] Mutex& unlocked_mutex() const {
    if (mutex_ == nullptr || owns_) lock2_fatal("lock of an upgrade_lock that has no mutex, or owns it already");
    return *mutex_;
  }

  template <class Guard>
  void take_over(Guard& guard) noexcept {
    owns_ = guard.owns_lock();
    mutex_ = guard.release();
  }

  template <class Guard>
  Guard hand_over() LOCK2_UNCHECKED {
    if (mutex_ == nullptr) return Guard();
    return owns_ ? Guard(*release(), adopt_lock) : Guard(*release(), defer_lock);
  }

  Mutex* mutex_ = nullptr;
  bool owns_ = false;
};

template <class Mutex>
void swap(upgrade_lock<Mutex>& first, upgrade_lock<Mutex>& second) noexcept {
  first.swap(second);
}

// Makes an upgrade_lock's hold exclusive. Its destructor downgrades the hold and gives it back to the upgrade_lock,
// which is empty meanwhile.
template <class Mutex>
class upgrade_to_unique_lock {
 public:
  using mutex_type = Mutex;

  explicit upgrade_to_unique_lock(upgrade_lock<Mutex>& source) LOCK2_UNCHECKED : source_(&source),
                                                                                 writer_(std::move(source)) {}

  upgrade_to_unique_lock(upgrade_to_unique_lock&& other) noexcept LOCK2_UNCHECKED { swap(other); }
  upgrade_to_unique_lock& operator=(upgrade_to_unique_lock&& other) noexcept {
    upgrade_to_unique_lock(std::move(other)).swap(*this);
    return *this;
  }

  ~upgrade_to_unique_lock() LOCK2_UNCHECKED {
    if (source_ != nullptr) *source_ = upgrade_lock<Mutex>(std::move(writer_));
  }

  void swap(upgrade_to_unique_lock& other) noexcept {
    std::swap(source_, other.source_);
    writer_.swap(other.writer_);
  }

  [[nodiscard]] Mutex* mutex() const noexcept { return writer_.mutex(); }
  [[nodiscard]] bool owns_lock() const noexcept { return writer_.owns_lock(); }
  explicit operator bool() const noexcept { return owns_lock(); }

 private:
  upgrade_lock<Mutex>* source_ = nullptr;
  unique_lock<Mutex> writer_;
};

}  // namespace lock2

#endif
