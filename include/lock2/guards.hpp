// The standard's guards, with the attributes that Clang's -Wthread-safety needs and libstdc++ lacks. Each derives from
// its namesake and adds no behaviour.
#pragma once

#include <lock2/detail/base.h>

#include <mutex>
#include <shared_mutex>
#include <utility>

#define LOCK2_SCOPED LOCK2_TSA(scoped_lockable)

namespace lock2 {

// NOLINTBEGIN(misc-unused-using-decls)
using std::adopt_lock;
using std::adopt_lock_t;
using std::defer_lock;
using std::defer_lock_t;
using std::lock;
using std::try_lock;
using std::try_to_lock;
using std::try_to_lock_t;
// NOLINTEND(misc-unused-using-decls)

template <class Mutex>
class LOCK2_SCOPED lock_guard : public std::lock_guard<Mutex> {
 public:
  explicit lock_guard(Mutex& lockable) LOCK2_ACQUIRES(lockable) : std::lock_guard<Mutex>(lockable) {}
  lock_guard(Mutex& lockable, adopt_lock_t tag) LOCK2_REQUIRES(lockable) : std::lock_guard<Mutex>(lockable, tag) {}
  ~lock_guard() LOCK2_RELEASES() {}
};

// An attribute cannot expand a pack, so the analysis follows one or two mutexes only.
template <class... Mutexes>
class scoped_lock : public std::scoped_lock<Mutexes...> {
 public:
  explicit scoped_lock(Mutexes&... lockable) : std::scoped_lock<Mutexes...>(lockable...) {}
  explicit scoped_lock(adopt_lock_t tag, Mutexes&... lockable) : std::scoped_lock<Mutexes...>(tag, lockable...) {}
};

template <class Mutex>
class LOCK2_SCOPED scoped_lock<Mutex> : public std::scoped_lock<Mutex> {
 public:
  explicit scoped_lock(Mutex& lockable) LOCK2_ACQUIRES(lockable) : std::scoped_lock<Mutex>(lockable) {}
  explicit scoped_lock(adopt_lock_t tag, Mutex& lockable) LOCK2_REQUIRES(lockable)
      : std::scoped_lock<Mutex>(tag, lockable) {}
  ~scoped_lock() LOCK2_RELEASES() {}
};

template <class A, class B>
class LOCK2_SCOPED scoped_lock<A, B> : public std::scoped_lock<A, B> {
 public:
  explicit scoped_lock(A& first, B& second) LOCK2_ACQUIRES(first, second) : std::scoped_lock<A, B>(first, second) {}
  explicit scoped_lock(adopt_lock_t tag, A& first, B& second) LOCK2_REQUIRES(first, second)
      : std::scoped_lock<A, B>(tag, first, second) {}
  ~scoped_lock() LOCK2_RELEASES() {}
};

// The analysis cannot follow a constructor that may fail, or a move, and takes the mutex as not held after them.
template <class Mutex>
class LOCK2_SCOPED unique_lock : public std::unique_lock<Mutex> {
  using base = std::unique_lock<Mutex>;

 public:
  unique_lock() noexcept LOCK2_UNCHECKED {}
  explicit unique_lock(Mutex& lockable) LOCK2_ACQUIRES(lockable) : base(lockable) {}
  unique_lock(Mutex& lockable, adopt_lock_t tag) LOCK2_REQUIRES(lockable) : base(lockable, tag) {}
  unique_lock(Mutex& lockable, defer_lock_t tag) noexcept LOCK2_TSA(locks_excluded(lockable)) : base(lockable, tag) {}

  // With try_to_lock, a duration or a time point.
  template <class Limit>
  unique_lock(Mutex& lockable, const Limit& limit) LOCK2_TSA(locks_excluded(lockable)) : base(lockable, limit) {}

  unique_lock(unique_lock&& other) noexcept LOCK2_UNCHECKED : base(std::move(other)) {}
  unique_lock(base&& other) noexcept LOCK2_UNCHECKED : base(std::move(other)) {}
  unique_lock& operator=(unique_lock&&) noexcept = default;
  ~unique_lock() LOCK2_RELEASES() {}

  void lock() LOCK2_ACQUIRES() { base::lock(); }
  bool try_lock() LOCK2_TRY_ACQUIRES(true) { return base::try_lock(); }
  void unlock() LOCK2_RELEASES() { base::unlock(); }
};

template <class Mutex>
class LOCK2_SCOPED shared_lock : public std::shared_lock<Mutex> {
  using base = std::shared_lock<Mutex>;

 public:
  shared_lock() noexcept LOCK2_UNCHECKED {}
  explicit shared_lock(Mutex& lockable) LOCK2_ACQUIRES_SHARED(lockable) : base(lockable) {}
  shared_lock(Mutex& lockable, adopt_lock_t tag) LOCK2_REQUIRES_SHARED(lockable) : base(lockable, tag) {}
  shared_lock(Mutex& lockable, defer_lock_t tag) noexcept LOCK2_TSA(locks_excluded(lockable)) : base(lockable, tag) {}

  template <class Limit>
  shared_lock(Mutex& lockable, const Limit& limit) LOCK2_TSA(locks_excluded(lockable)) : base(lockable, limit) {}

  shared_lock(shared_lock&& other) noexcept LOCK2_UNCHECKED : base(std::move(other)) {}
  shared_lock(base&& other) noexcept LOCK2_UNCHECKED : base(std::move(other)) {}
  shared_lock& operator=(shared_lock&&) noexcept = default;
  ~shared_lock() LOCK2_RELEASES() {}

  void lock() LOCK2_ACQUIRES_SHARED() { base::lock(); }
  bool try_lock() LOCK2_TRY_ACQUIRES_SHARED(true) { return base::try_lock(); }
  void unlock() LOCK2_RELEASES() { base::unlock(); }
};

template <class Mutex>
unique_lock(std::unique_lock<Mutex>&&) -> unique_lock<Mutex>;
template <class Mutex>
shared_lock(std::shared_lock<Mutex>&&) -> shared_lock<Mutex>;

}  // namespace lock2
