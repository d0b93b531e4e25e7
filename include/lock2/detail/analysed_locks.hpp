// std::unique_lock and std::shared_lock for lock2's mutexes, with the attributes that Clang's -Wthread-safety needs.
// They behave and are laid out as the standard library's, from which they derive. Not part of the API.
#pragma once

#include <lock2/detail/base.h>

#include <mutex>
#include <shared_mutex>

#define LOCK2_SCOPED LOCK2_TSA(scoped_lockable)

#ifdef __clang__
namespace lock2 {

class mutex;
class timed_mutex;
class recursive_mutex;
class recursive_timed_mutex;
class shared_mutex;
class shared_timed_mutex;
class monitor;

namespace detail {

// The same mutex under another name, which selects the standard library's own template.
template <class Mutex>
struct renamed : Mutex {};

template <template <class> class Lock, class Mutex>
class lock_on : public Lock<renamed<Mutex>> {
  using base = Lock<renamed<Mutex>>;

 public:
  using mutex_type = Mutex;

  lock_on() noexcept = default;
  lock_on(lock_on&&) noexcept = default;
  lock_on& operator=(lock_on&&) noexcept = default;
  LOCK2_FORCE_INLINE ~lock_on() = default;

  template <class... How>
  LOCK2_FORCE_INLINE explicit lock_on(Mutex& lockable, const How&... how)
      : base(static_cast<renamed<Mutex>&>(lockable), how...) {}

  [[nodiscard]] Mutex* mutex() const noexcept { return base::mutex(); }
  Mutex* release() noexcept { return base::release(); }
};

// Makes a member a template, so that it is compiled only where it is used, and its mutex is complete.
template <class T, class Later>
using later = std::conditional_t<true, T, Later>;

}  // namespace detail
}  // namespace lock2

// The analysis cannot follow a constructor that may fail, or a move, and takes the mutex as not held after them. It
// believes adopt_lock, since a wrapper's callers hold the wrapper and not the mutex inside it.
// NOLINTBEGIN(bugprone-macro-parentheses): Lock and Mutex are names of types.
#define LOCK2_ANALYSE(Lock, Mutex, acquire, try_acquire, hold, assume)                                  \
  template <>                                                                                           \
  class LOCK2_SCOPED std::Lock<lock2::Mutex> : public lock2::detail::lock_on<std::Lock, lock2::Mutex> { \
    template <class T>                                                                                  \
    using reference = lock2::detail::later<mutex_type&, T>;                                             \
    template <class T>                                                                                  \
    using base = lock2::detail::later<lock_on, T>;                                                      \
                                                                                                        \
   public:                                                                                              \
    Lock() noexcept LOCK2_UNCHECKED = default;                                                          \
    Lock(Lock&&) noexcept LOCK2_UNCHECKED = default;                                                    \
    Lock& operator=(Lock&&) noexcept = default;                                                         \
    LOCK2_FORCE_INLINE ~Lock() LOCK2_RELEASES() = default;                                              \
                                                                                                        \
    template <class T = void>                                                                           \
    LOCK2_FORCE_INLINE explicit Lock(reference<T> lockable) acquire(lockable) : base<T>(lockable) {}    \
    template <class T = void>                                                                           \
    Lock(reference<T> lockable, adopt_lock_t tag) noexcept LOCK2_TSA(assume(lockable)) hold(lockable)   \
        : base<T>(lockable, tag) {}                                                                     \
    template <class T = void>                                                                           \
    Lock(reference<T> lockable, defer_lock_t tag) noexcept LOCK2_TSA(locks_excluded(lockable))          \
        : base<T>(lockable, tag) {}                                                                     \
    template <class Limit> /* try_to_lock, a duration or a time point. */                               \
    Lock(reference<Limit> lockable, const Limit& limit) LOCK2_TSA(locks_excluded(lockable))             \
        : base<Limit>(lockable, limit) {}                                                               \
                                                                                                        \
    template <class T = void>                                                                           \
    LOCK2_FORCE_INLINE void lock() acquire() {                                                          \
      base<T>::lock();                                                                                  \
    }                                                                                                   \
    template <class T = void>                                                                           \
    LOCK2_FORCE_INLINE bool try_lock() try_acquire(true) {                                              \
      return base<T>::try_lock();                                                                       \
    }                                                                                                   \
    template <class T = void>                                                                           \
    LOCK2_FORCE_INLINE void unlock() LOCK2_RELEASES() {                                                 \
      base<T>::unlock();                                                                                \
    }                                                                                                   \
  };
// NOLINTEND(bugprone-macro-parentheses)

#define LOCK2_ANALYSE_UNIQUE(Mutex) \
  LOCK2_ANALYSE(unique_lock, Mutex, LOCK2_ACQUIRES, LOCK2_TRY_ACQUIRES, LOCK2_REQUIRES, assert_capability)
#define LOCK2_ANALYSE_SHARED(Mutex)                                                                          \
  LOCK2_ANALYSE(shared_lock, Mutex, LOCK2_ACQUIRES_SHARED, LOCK2_TRY_ACQUIRES_SHARED, LOCK2_REQUIRES_SHARED, \
                assert_shared_capability)

LOCK2_ANALYSE_UNIQUE(mutex)
LOCK2_ANALYSE_UNIQUE(timed_mutex)
LOCK2_ANALYSE_UNIQUE(recursive_mutex)
LOCK2_ANALYSE_UNIQUE(recursive_timed_mutex)
LOCK2_ANALYSE_UNIQUE(shared_mutex)
LOCK2_ANALYSE_UNIQUE(shared_timed_mutex)
LOCK2_ANALYSE_UNIQUE(monitor)
LOCK2_ANALYSE_SHARED(shared_mutex)
LOCK2_ANALYSE_SHARED(shared_timed_mutex)

#undef LOCK2_ANALYSE_SHARED
#undef LOCK2_ANALYSE_UNIQUE
#undef LOCK2_ANALYSE
#endif
