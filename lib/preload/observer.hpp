// The events of every lock, ours or glibc's, for a second object built from these sources. That build defines
// LOCK2_PRELOAD_OBSERVED and links the five functions below; in the preload itself they compile to nothing.
// A condition wait is an unlock, and then a lock around the retaking, also when it is cancelled.
#pragma once

#include <cerrno>

#include "lib/preload/libc.hpp"

namespace lock2::preload {

#ifdef LOCK2_PRELOAD_OBSERVED
inline constexpr bool kObserved = true;
#else
inline constexpr bool kObserved = false;
#endif

enum class Access : std::uint8_t { kMutex, kRead, kWrite };
enum class Blocking : std::uint8_t { kNever, kUntilDeadline, kForever };

struct Attempt {
  const void* lock;
  std::uint32_t* spare;  // The observer's, inside the lock, and zero in a new one. Null in glibc's kinds.
  Access access;
  Blocking blocking;
  bool
      checks_owner;  // Relocking what one holds alone returns at once: with an error, or for a recursive mutex with it.
  bool nests_reads;  // A reader may read it again, even while a writer waits.
  bool prefers_writers;  // A rwlock whose readers wait for waiting writers too.
};

namespace observer {
void before_lock(const Attempt& attempt);
void after_lock(const Attempt& attempt, bool acquired);
void before_unlock(const void* lock);
void on_init(const void* lock);
void on_destroy(const void* lock);
}  // namespace observer

template <class Object>
Attempt describe(Object* object, Access access, Blocking blocking) {
  Attempt attempt{object, is_ours(object) ? &view(object).spare : nullptr, access, blocking, true, false, false};
  if constexpr (std::is_same_v<Object, pthread_mutex_t>) {
    attempt.checks_owner = view(object).checks_owner();
  } else {
    attempt.prefers_writers = object->__data.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP;
    attempt.nests_reads = !attempt.prefers_writers;
  }
  return attempt;
}

template <class Object, class Call>
[[gnu::always_inline]] inline int observe_lock(Object* object, Access access, Blocking blocking, Call call) {
  if constexpr (kObserved) {
    const Attempt attempt = describe(object, access, blocking);
    observer::before_lock(attempt);
    const int error = call();
    observer::after_lock(attempt, error == 0 || error == EOWNERDEAD);
    return error;
  }
  return call();
}

inline void observe_unlock(const void* lock) {
  if constexpr (kObserved) observer::before_unlock(lock);
}

// These two pass on the call's result.
inline int observe_init(const void* lock, int error) {
  if constexpr (kObserved) {
    if (error == 0) observer::on_init(lock);
  }
  return error;
}

inline int observe_destroy(const void* lock, int error) {
  if constexpr (kObserved) {
    if (error == 0) observer::on_destroy(lock);
  }
  return error;
}

template <Access access, Blocking blocking, auto ours, auto theirs, class Object, class... Arguments>
[[gnu::always_inline]] inline int route_lock(Object* object, Arguments... arguments) {
  return observe_lock(object, access, blocking, [=] { return route<ours, theirs>(object, arguments...); });
}

}  // namespace lock2::preload
