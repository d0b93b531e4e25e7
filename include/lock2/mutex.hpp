// The types of <mutex>, on lock2_mutex_t. All are constant-initialised and trivially destructible, so they work before
// main and after it. None throws an exception of its own. The calls that wait for a lock are still not
// noexcept, because asynchronous cancellation unwinds through them.
#pragma once

#include <lock2/detail/cxx17.hpp>
#if LOCK2_HAS_CXX17

#include <lock2/held.h>
#include <lock2/once.h>
#include <lock2/recursive.h>

#include <lock2/detail/chrono.hpp>
#include <lock2/detail/sections.hpp>
#include <lock2/guards.hpp>
#include <tuple>
#include <utility>

namespace lock2 {

// Unlike std::mutex, it may be unlocked by another thread than the one that locked it.
class LOCK2_CAPABILITY("mutex") mutex {
 public:
  using native_handle_type = lock2_mutex_t*;

  constexpr mutex() noexcept = default;
  mutex(const mutex&) = delete;
  mutex& operator=(const mutex&) = delete;

  LOCK2_FORCE_INLINE void lock() LOCK2_ACQUIRES() { lock2_mutex_lock(&mutex_); }
  [[nodiscard]] LOCK2_FORCE_INLINE bool try_lock() noexcept LOCK2_TRY_ACQUIRES(true) {
    return lock2_mutex_trylock(&mutex_);
  }
  LOCK2_FORCE_INLINE void unlock() noexcept LOCK2_RELEASES() { lock2_mutex_unlock(&mutex_); }

  // Aborts with a message if nobody holds it. See held.h.
  void assert_held() const noexcept LOCK2_ASSERTS() { lock2_mutex_assert_held(&mutex_); }

  // Releases the mutex, which the caller holds, until `ready()` is true. await.h has the rules for a predicate. If it
  // throws, the exception reaches this caller, with the mutex held.
  template <class Predicate>
  void await(Predicate ready) LOCK2_REQUIRES(this) {
    while (!ready()) detail::await_once(&mutex_, ready, LOCK2_CLOCK_MONOTONIC, nullptr);
  }

  // These two return whether `ready()` is true, and hold the mutex either way.
  template <class Rep, class Period, class Predicate>
  bool await_for(const std::chrono::duration<Rep, Period>& timeout, Predicate ready) LOCK2_REQUIRES(this) {
    return detail::await_by(&mutex_, ready, detail::timeout_deadline(timeout));
  }

  template <class Clock, class Duration, class Predicate>
  bool await_until(const std::chrono::time_point<Clock, Duration>& time, Predicate ready) LOCK2_REQUIRES(this) {
    return detail::await_by(&mutex_, ready, detail::clock_deadline<Clock>(time));
  }

  // Locks the mutex, and then waits as `await` does. If the predicate throws, the mutex is not held.
  template <class Predicate>
  void lock_when(Predicate ready) LOCK2_ACQUIRES() {
    lock();
    detail::unlocks_on_throw guard{&mutex_};
    await(std::move(ready));
    guard.mutex = nullptr;
  }

  // Calls `section()` with the mutex held, perhaps on another thread, and returns what it returns or throws what it
  // throws. combine.h has the rules for a section.
  template <class Section>
  std::invoke_result_t<Section&> run(Section section) LOCK2_TSA(locks_excluded(this)) {
    if (LOCK2_UNLIKELY(!lock2_run_begin(&mutex_))) return detail::run_contended(&mutex_, std::move(section));
    const detail::running running{&mutex_};
    return section();
  }

  native_handle_type native_handle() noexcept { return &mutex_; }

 protected:
  static constexpr auto lock_until = lock2_mutex_lock_until;

 private:
  lock2_mutex_t mutex_ = LOCK2_MUTEX_INIT;
};

class LOCK2_CAPABILITY("mutex") timed_mutex : public detail::with_timeouts<mutex> {};

// Aborts with a message if it is locked more than LOCK2_RECURSIVE_MAX_DEPTH deep, or unlocked by another thread.
class LOCK2_CAPABILITY("mutex") recursive_mutex {
 public:
  using native_handle_type = lock2_recursive_t*;

  constexpr recursive_mutex() noexcept = default;
  recursive_mutex(const recursive_mutex&) = delete;
  recursive_mutex& operator=(const recursive_mutex&) = delete;

  LOCK2_FORCE_INLINE void lock() LOCK2_ACQUIRES() {
    if (LOCK2_UNLIKELY(lock2_recursive_lock(&mutex_) != 0)) lock2_fatal("recursive mutex locked too many times");
  }

  [[nodiscard]] LOCK2_FORCE_INLINE bool try_lock() noexcept LOCK2_TRY_ACQUIRES(true) {
    return lock2_recursive_trylock(&mutex_);
  }

  LOCK2_FORCE_INLINE void unlock() noexcept LOCK2_RELEASES() {
    if (LOCK2_UNLIKELY(lock2_recursive_unlock(&mutex_) != 0)) {
      lock2_fatal("unlock of a recursive mutex that this thread does not hold");
    }
  }

  native_handle_type native_handle() noexcept { return &mutex_; }

 protected:
  static constexpr auto lock_until = lock2_recursive_lock_until;

 private:
  lock2_recursive_t mutex_ = LOCK2_RECURSIVE_INIT;
};

class LOCK2_CAPABILITY("mutex") recursive_timed_mutex : public detail::with_timeouts<recursive_mutex> {};

class once_flag {
 public:
  constexpr once_flag() noexcept = default;
  once_flag(const once_flag&) = delete;
  once_flag& operator=(const once_flag&) = delete;

 private:
  template <class Callable, class... Arguments>
  friend void call_once(once_flag& flag, Callable&& callable, Arguments&&... arguments);

  // Calls lock2_once_end whether the callable returns or throws.
  struct attempt {
    ~attempt() { lock2_once_end(once, succeeded); }
    lock2_once_t* once;
    bool succeeded;
  };

  lock2_once_t once_ = LOCK2_ONCE_INIT;
};

// If `callable` throws, the exception reaches this caller, and the next caller tries again.
template <class Callable, class... Arguments>
void call_once(once_flag& flag, Callable&& callable, Arguments&&... arguments) {
  if (LOCK2_LIKELY(!lock2_once_begin(&flag.once_))) return;
  once_flag::attempt attempt{&flag.once_, false};
  // This is std::invoke, without the time that <functional> takes to compile.
  (void)std::apply(std::forward<Callable>(callable), std::forward_as_tuple(std::forward<Arguments>(arguments)...));
  attempt.succeeded = true;
}

}  // namespace lock2

#endif
