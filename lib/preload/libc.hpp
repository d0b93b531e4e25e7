// The libc underneath: its own lock functions, its thread ids, and the choice between its code and ours.
#pragma once

#include <lock2/detail/thread.h>
#include <semaphore.h>

#include <atomic>

#include "lib/preload/barrier_layout.hpp"
#include "lib/preload/layout.hpp"

#define LOCK2_EXPORT extern "C" [[gnu::visibility("default")]]

// Also exports a function of this file as __NAME, which programs linked against glibc 2.33 or older may call.
#define LOCK2_OLD_ALIAS(name) asm(".globl __" #name "\n.set __" #name ", " #name);

#define LOCK2_LIBC_FUNCTIONS(X) \
  X(pthread_mutex_init)         \
  X(pthread_mutex_destroy)      \
  X(pthread_mutex_lock)         \
  X(pthread_mutex_trylock)      \
  X(pthread_mutex_timedlock)    \
  X(pthread_mutex_clocklock)    \
  X(pthread_mutex_unlock)       \
  X(pthread_cancel)             \
  X(pthread_cond_init)          \
  X(pthread_cond_destroy)       \
  X(pthread_cond_signal)        \
  X(pthread_cond_broadcast)     \
  X(pthread_cond_wait)          \
  X(pthread_cond_timedwait)     \
  X(pthread_cond_clockwait)     \
  X(pthread_rwlock_init)        \
  X(pthread_rwlock_destroy)     \
  X(pthread_rwlock_rdlock)      \
  X(pthread_rwlock_tryrdlock)   \
  X(pthread_rwlock_timedrdlock) \
  X(pthread_rwlock_clockrdlock) \
  X(pthread_rwlock_wrlock)      \
  X(pthread_rwlock_trywrlock)   \
  X(pthread_rwlock_timedwrlock) \
  X(pthread_rwlock_clockwrlock) \
  X(pthread_rwlock_unlock)      \
  X(pthread_barrier_wait)       \
  X(pthread_barrier_destroy)    \
  X(pthread_spin_init)          \
  X(pthread_spin_lock)          \
  X(pthread_spin_trylock)       \
  X(pthread_spin_unlock)        \
  X(sem_wait)                   \
  X(sem_trywait)                \
  X(sem_timedwait)              \
  X(sem_clockwait)

#pragma GCC visibility push(hidden)
namespace lock2::preload {

struct Libc {
#define LOCK2_DECLARE(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  LOCK2_LIBC_FUNCTIONS(LOCK2_DECLARE)
#undef LOCK2_DECLARE
};

// Filled in by start.
extern Libc libc;

// From the thread pointer to the thread's id. It is 0 before start, and for good on a libc that we do not know.
extern std::atomic<std::ptrdiff_t> thread_id_offset;

// Whether this is glibc 2.41 or later: see cancellation.cpp.
extern bool cancels_only_in_system_calls;

// From the thread pointer to the word in which glibc keeps a thread's cancellation state.
extern std::ptrdiff_t cancellation_offset;

// What libc's spin lock holds when it is free, and once it is taken. That differs between CPUs.
struct SpinLockValues {
  std::uint32_t free;
  std::uint32_t held;
};
extern SpinLockValues spin_lock_values;

extern std::atomic<bool> gave_up;

// Looks libc up, unless that is done. Returns false if the locks are to be left to it.
bool start();

inline bool is_running() { return thread_id_offset.load(std::memory_order_acquire) != 0; }

// glibc's own copy, which the kernel updates in a forked child.
inline std::uint32_t thread_id() {
  const auto offset = static_cast<std::uintptr_t>(thread_id_offset.load(std::memory_order_relaxed));
  return *reinterpret_cast<const std::uint32_t*>(lock2_thread_self() + offset);
}

template <class Object>
bool is_ours(Object* object) {
  return (is_running() || start()) && view(object).is_ours();
}

// For the calls that are the same for every kind.
inline const Libc& started_libc() {
  if (!is_running()) start();
  return libc;
}

template <auto ours, auto theirs, class Object, class... Arguments>
[[gnu::cold, gnu::noinline]] int start_and_route(Object* object, Arguments... arguments) {
  return is_ours(object) ? ours(view(object), arguments...) : (libc.*theirs)(object, arguments...);
}

// Calls our function or libc's. Every way out is a tail call, so a fast path needs no stack frame.
template <auto ours, auto theirs, class Object, class... Arguments>
[[gnu::always_inline]] inline int route(Object* object, Arguments... arguments) {
  if (LOCK2_UNLIKELY(!is_running())) {
    if (gave_up.load(std::memory_order_acquire)) return (libc.*theirs)(object, arguments...);
    return start_and_route<ours, theirs>(object, arguments...);
  }
  if (LOCK2_UNLIKELY(!view(object).is_ours())) return (libc.*theirs)(object, arguments...);
  return ours(view(object), arguments...);
}

inline bool is_supported(clockid_t clock) { return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC; }

}  // namespace lock2::preload
#pragma GCC visibility pop
