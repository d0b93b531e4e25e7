// A mutex in 4 bytes, with the calls of std::timed_mutex. small_mutex.h says when to choose it.
#pragma once

#include <lock2/detail/cxx17.hpp>
#if LOCK2_HAS_CXX17

#include <lock2/small_mutex.h>

#include <lock2/detail/chrono.hpp>
#include <lock2/guards.hpp>

namespace lock2 {
namespace detail {

class LOCK2_CAPABILITY("mutex") untimed_small_mutex {
 public:
  using native_handle_type = lock2_small_mutex_t*;

  constexpr untimed_small_mutex() noexcept = default;
  untimed_small_mutex(const untimed_small_mutex&) = delete;
  untimed_small_mutex& operator=(const untimed_small_mutex&) = delete;

  LOCK2_FORCE_INLINE void lock() LOCK2_ACQUIRES() { lock2_small_mutex_lock(&mutex_); }
  [[nodiscard]] LOCK2_FORCE_INLINE bool try_lock() noexcept LOCK2_TRY_ACQUIRES(true) {
    return lock2_small_mutex_trylock(&mutex_);
  }
  LOCK2_FORCE_INLINE void unlock() noexcept LOCK2_RELEASES() { lock2_small_mutex_unlock(&mutex_); }

  native_handle_type native_handle() noexcept { return &mutex_; }

 protected:
  static constexpr auto lock_until = lock2_small_mutex_lock_until;

 private:
  lock2_small_mutex_t mutex_ = LOCK2_SMALL_MUTEX_INIT;
};

}  // namespace detail

// Any thread may unlock it. To wait on a condition with it, use condition_variable_any.
class LOCK2_CAPABILITY("mutex") small_mutex : public detail::with_timeouts<detail::untimed_small_mutex> {};

}  // namespace lock2

#endif
