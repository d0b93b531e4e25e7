/* A mutex's words, and the steps on them that are inlined. lib/mutex/key.hpp defines every bit. Not part of the API.
 *
 * The steps use the atomic primitives directly, so that their memory orders are constants in a debug build too. */
#ifndef LOCK2_DETAIL_KEY_H
#define LOCK2_DETAIL_KEY_H

#include <lock2/atomic.h>
#include <lock2/detail/thread.h>

LOCK2_BEGIN_C

#define LOCK2_KEY_HELD 0x01U
#define LOCK2_KEY_USED 0x80U /* For annotated builds, which tell a new lock by its lack. */

/* What lib/policy knows about a mutex. It decides who goes next and how long a waiter spins, and nothing else. */
typedef struct lock2_hints {
  uint32_t pace;
  uint32_t turnstile;
  uint32_t tickets;
} lock2_hints_t;

/* The top bits of `pace` count releases. At one in LOCK2_CHECKPOINT, the unlock takes its slow path. */
#define LOCK2_PACE_RELEASE 0x1000U
#ifndef LOCK2_CHECKPOINT
#define LOCK2_CHECKPOINT 1024U
#endif

/* Counters of the waiters that are going to sleep, one on each cache line, for the mutexes whose addresses hash there.
 * Null until the library has started. */
#define LOCK2_ALERTS_BITS 6
#define LOCK2_ALERTS_STRIDE 16
#define LOCK2_ALERTS_INDEX(key) \
  ((size_t)((uint32_t)(uintptr_t)(key)*0x9e3779b1U >> (32 - LOCK2_ALERTS_BITS)) * LOCK2_ALERTS_STRIDE)
#ifdef _WIN32 /* Importing data would need a different declaration for the DLL. */
LOCK2_API const uint32_t *lock2_alerts_slow(void);
#define LOCK2_ALERTS lock2_alerts_slow()
#else
extern LOCK2_API const uint32_t *lock2_alerts;
#define LOCK2_ALERTS lock2_alerts
#endif

LOCK2_API void lock2_key_wake_missed(const uint32_t *key);

LOCK2_ATOMIC_INLINE bool lock2_key_is_held(const uint32_t *key) {
  return (LOCK2_PRIMITIVE_LOAD(u32, key, LOCK2_RELAXED) & LOCK2_KEY_HELD) != 0;
}

/* The speculative CAS, from free to held. */
LOCK2_ATOMIC_INLINE bool lock2_key_cas(uint32_t *key) { /* NOLINT(readability-non-const-parameter) */
  uint32_t expected = 0;
  return LOCK2_PRIMITIVE_CAS(u32, key, &expected, LOCK2_KEY_HELD, LOCK2_ACQUIRE);
}

/* The same, but as in glibc a process with one thread pays for no atomic instruction. */
LOCK2_ATOMIC_INLINE bool lock2_key_acquire(uint32_t *key) {
  if (!LOCK2_SINGLE_THREADED()) return lock2_key_cas(key);
  if (LOCK2_PRIMITIVE_LOAD(u32, key, LOCK2_RELAXED) != 0) return false;
  LOCK2_PRIMITIVE_STORE(u32, key, LOCK2_KEY_HELD, LOCK2_RELAXED);
  LOCK2_COMPILER_FENCE();
  return true;
}

/* Counts a release that is about to be made. Returns false at a checkpoint. */
LOCK2_ATOMIC_INLINE bool lock2_count_release(lock2_hints_t *hints) {
  const uint32_t pace = (uint32_t)LOCK2_PRIMITIVE_LOAD(u32, &hints->pace, LOCK2_RELAXED) + LOCK2_PACE_RELEASE;
  LOCK2_PRIMITIVE_STORE(u32, &hints->pace, pace, LOCK2_RELAXED);
  return (pace & (LOCK2_CHECKPOINT - 1) * LOCK2_PACE_RELEASE) != 0;
}

/* Stores `idle` in the key, unless the key has more than that and LOCK2_KEY_HELD. The store may overwrite the flag of a
 * waiter that came after the load, so it then looks for that waiter's alert. */
LOCK2_ATOMIC_INLINE bool lock2_key_release(uint32_t *key, uint32_t idle) {
  const uint32_t *alerts = LOCK2_ALERTS;
  if (LOCK2_UNLIKELY(alerts == LOCK2_NULL)) return false;
  alerts += LOCK2_ALERTS_INDEX(key);
  const uint32_t seen = (uint32_t)LOCK2_PRIMITIVE_LOAD(u32, alerts, LOCK2_ACQUIRE);
  if (LOCK2_UNLIKELY(LOCK2_PRIMITIVE_LOAD(u32, key, LOCK2_RELAXED) != (idle | LOCK2_KEY_HELD))) return false;
  LOCK2_PRIMITIVE_STORE(u32, key, idle, LOCK2_RELEASE);
  LOCK2_COMPILER_FENCE();
  if (LOCK2_UNLIKELY(LOCK2_PRIMITIVE_LOAD(u32, alerts, LOCK2_RELAXED) != seen)) lock2_key_wake_missed(key);
  return true;
}

/* Aborts with `message` unless `condition` holds. Like assert, off under NDEBUG. */
#ifdef NDEBUG
#define LOCK2_CHECK(condition, message) ((void)sizeof(condition))
#else
#define LOCK2_CHECK(condition, message) (LOCK2_LIKELY(condition) ? (void)0 : lock2_fatal(message))
#endif

LOCK2_END_C

#endif
