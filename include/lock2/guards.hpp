// The standard's guards, with the attributes that Clang's -Wthread-safety needs and libstdc++ lacks. unique_lock and
// shared_lock are the standard's own types. lock_guard and scoped_lock derive from the standard's and act the same.
#pragma once

#include <lock2/detail/cxx17.hpp>
#if LOCK2_HAS_CXX17

#include <lock2/detail/analysed_locks.hpp>
#include <mutex>
#include <shared_mutex>

namespace lock2 {

// NOLINTBEGIN(misc-unused-using-decls)
using std::adopt_lock;
using std::adopt_lock_t;
using std::defer_lock;
using std::defer_lock_t;
using std::lock;
using std::shared_lock;
using std::try_lock;
using std::try_to_lock;
using std::try_to_lock_t;
using std::unique_lock;
// NOLINTEND(misc-unused-using-decls)

template <class Mutex>
class LOCK2_SCOPED lock_guard : public std::lock_guard<Mutex> {
 public:
  LOCK2_FORCE_INLINE explicit lock_guard(Mutex& lockable) LOCK2_ACQUIRES(lockable) : std::lock_guard<Mutex>(lockable) {}
  LOCK2_FORCE_INLINE lock_guard(Mutex& lockable, adopt_lock_t tag) LOCK2_REQUIRES(lockable)
      : std::lock_guard<Mutex>(lockable, tag) {}
  LOCK2_FORCE_INLINE ~lock_guard() LOCK2_RELEASES() {}
};

// An attribute cannot expand a pack, so the analysis follows one or two mutexes only.
template <class... Mutexes>
class scoped_lock : public std::scoped_lock<Mutexes...> {
 public:
  LOCK2_FORCE_INLINE explicit scoped_lock(Mutexes&... lockable) : std::scoped_lock<Mutexes...>(lockable...) {}
  LOCK2_FORCE_INLINE explicit scoped_lock(adopt_lock_t tag, Mutexes&... lockable)
      : std::scoped_lock<Mutexes...>(tag, lockable...) {}
};

template <class Mutex>
class LOCK2_SCOPED scoped_lock<Mutex> : public std::scoped_lock<Mutex> {
 public:
  LOCK2_FORCE_INLINE explicit scoped_lock(Mutex& lockable) LOCK2_ACQUIRES(lockable)
      : std::scoped_lock<Mutex>(lockable) {}
  LOCK2_FORCE_INLINE explicit scoped_lock(adopt_lock_t tag, Mutex& lockable) LOCK2_REQUIRES(lockable)
      : std::scoped_lock<Mutex>(tag, lockable) {}
  LOCK2_FORCE_INLINE ~scoped_lock() LOCK2_RELEASES() {}
};

template <class A, class B>
class LOCK2_SCOPED scoped_lock<A, B> : public std::scoped_lock<A, B> {
 public:
  LOCK2_FORCE_INLINE explicit scoped_lock(A& first, B& second) LOCK2_ACQUIRES(first, second)
      : std::scoped_lock<A, B>(first, second) {}
  LOCK2_FORCE_INLINE explicit scoped_lock(adopt_lock_t tag, A& first, B& second) LOCK2_REQUIRES(first, second)
      : std::scoped_lock<A, B>(tag, first, second) {}
  LOCK2_FORCE_INLINE ~scoped_lock() LOCK2_RELEASES() {}
};

}  // namespace lock2

#endif
