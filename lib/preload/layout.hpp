// Our view of glibc's objects. Each keeps the field that tells whose it is where glibc has it, so static initialisers
// and glibc's own init calls make objects of either kind.
#pragma once

#include <lock2/mutex.h>
#include <lock2/rwlock.h>
#include <pthread.h>

#include "lib/atomic.hpp"
#include "lib/preload/cond_layout.hpp"

namespace lock2::preload {

using internal::kRelaxed;
using internal::load;
using internal::store;

struct [[gnu::may_alias]] Mutex {
  static constexpr std::uint32_t kTypeBits = 3;
  static constexpr std::uint32_t kNoElision = 512;
  static constexpr std::uint32_t kDestroyed = ~0U;

  // Every other bit makes it glibc's: robust, priority protocols, process-shared, or destroyed.
  [[nodiscard]] bool is_ours() const { return (kind & ~(kTypeBits | kNoElision)) == 0; }
  [[nodiscard]] bool is_recursive() const { return (kind & kTypeBits) == PTHREAD_MUTEX_RECURSIVE; }
  [[nodiscard]] bool is_error_checking() const { return (kind & kTypeBits) == PTHREAD_MUTEX_ERRORCHECK; }
  [[nodiscard]] bool checks_owner() const { return is_recursive() || is_error_checking(); }

  // For the thread that has just locked `core`. Returns 0.
  int own(std::uint32_t thread) {
    store<kRelaxed>(owner, thread);
    if (is_recursive()) depth = 1;
    return 0;
  }

  std::uint32_t glibc_word;
  std::uint32_t depth;       // Recursive only. The owner's.
  std::uint32_t owner;       // Atomic. The kernel's id of the thread that locked it, or 0.
  std::uint32_t cond_users;  // Atomic. Condition waits that will take it again.
  std::uint32_t kind;
  std::uint32_t spare;
  lock2_mutex_t core;
};

struct [[gnu::may_alias]] Rwlock {
  // The field lies over `core.swept`, which is never 1.
  [[nodiscard]] bool is_ours() const {
    return __atomic_load_n(&reinterpret_cast<const pthread_rwlock_t*>(this)->__data.__shared, __ATOMIC_RELAXED) != 1;
  }

  lock2_rwlock_t core;
  std::uint32_t writer;  // Atomic. The kernel's id of the thread that write-locked it, or 0.
  std::uint32_t spare;
  std::uint32_t kind;
};

inline Mutex& view(pthread_mutex_t* mutex) { return *reinterpret_cast<Mutex*>(mutex); }
inline Rwlock& view(pthread_rwlock_t* rwlock) { return *reinterpret_cast<Rwlock*>(rwlock); }

static_assert(sizeof(Mutex) <= sizeof(pthread_mutex_t));
static_assert(offsetof(Mutex, depth) == offsetof(pthread_mutex_t, __data.__count));
static_assert(offsetof(Mutex, owner) == offsetof(pthread_mutex_t, __data.__owner));
static_assert(offsetof(Mutex, kind) == offsetof(pthread_mutex_t, __data.__kind));
static_assert(offsetof(Rwlock, core.swept) == offsetof(pthread_rwlock_t, __data.__shared));
static_assert(offsetof(Rwlock, kind) == offsetof(pthread_rwlock_t, __data.__flags));
static_assert(LOCK2_CLOCK_REALTIME == CLOCK_REALTIME && LOCK2_CLOCK_MONOTONIC == CLOCK_MONOTONIC);

}  // namespace lock2::preload
