/* A rwlock's fields, and the steps on them that are inlined. lib/rwlock/rwlock.hpp explains them. Not part of the
 * API. */
#ifndef LOCK2_DETAIL_RWLOCK_STEPS_H
#define LOCK2_DETAIL_RWLOCK_STEPS_H

#include <lock2/deadline.h>
#include <lock2/detail/word.h>

LOCK2_BEGIN_C

typedef struct LOCK2_CAPABILITY("rwlock") lock2_rwlock {
  lock2_word_t word;
  void *first_reader; /* The thread that read-locked it inline, and so has no note of that. It is only compared. */
  uint32_t bias_hint;
  uint32_t epoch;
} lock2_rwlock_t;

#define LOCK2_KEY_SHARED 0x08U
#define LOCK2_KEY_UPGRADABLE 0x10U
#define LOCK2_KEY_BIASED 0x40U
#define LOCK2_FLAG_CONTENDED 0x08U
#define LOCK2_FLAG_WRITER_WAITS 0x40U
#define LOCK2_FLAG_READER 0x100U

#define LOCK2_CONVERTS_TO_EXCLUSIVE(...) LOCK2_TSA(release_shared_capability(__VA_ARGS__)) LOCK2_ACQUIRES(__VA_ARGS__)
#define LOCK2_CONVERTS_TO_SHARED(...) LOCK2_TSA(release_capability(__VA_ARGS__)) LOCK2_ACQUIRES_SHARED(__VA_ARGS__)

#define LOCK2_RWLOCK_READ 0
#define LOCK2_RWLOCK_WRITE 1
#define LOCK2_RWLOCK_UPGRADABLE 2
#define LOCK2_RWLOCK_UPGRADE 3

LOCK2_API void lock2_rwlock_rdlock_slow(lock2_rwlock_t *rwlock);
LOCK2_API bool lock2_rwlock_try_slow(lock2_rwlock_t *rwlock, int step);
LOCK2_API int lock2_rwlock_wait_slow(lock2_rwlock_t *rwlock, int step, lock2_clock_t clock,
                                     const struct timespec *deadline);
LOCK2_API void lock2_rwlock_rdunlock_slow(lock2_rwlock_t *rwlock);
LOCK2_API void lock2_rwlock_wrunlock_slow(lock2_rwlock_t *rwlock);
LOCK2_API void lock2_rwlock_downgrade_slow(lock2_rwlock_t *rwlock, bool upgradable);

/* The key and the flags as one number. */
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define LOCK2_STATE(key, flags) ((uint64_t)(key) << 32 | (flags))
#else
#define LOCK2_STATE(key, flags) ((uint64_t)(flags) << 32 | (key))
#endif

/* If the bits `mask` of the state are `expected`, adds `change` to it and returns true. It loads before it tries,
 * because a failed CAS would take the line away from every other reader. */
LOCK2_ATOMIC_INLINE bool lock2_rwlock_step(lock2_rwlock_t *rwlock, uint64_t mask, uint64_t expected, uint64_t change,
                                           int order) {
  uint64_t *state = (uint64_t *)(void *)&rwlock->word;
  const uint64_t seen = lock2_atomic_load_u64_explicit(state, LOCK2_RELAXED);
  if ((seen & mask) != expected) return false;
  if (!LOCK2_SINGLE_THREADED()) return lock2_atomic_cas_u64_explicit(state, seen, seen + change, order);
  LOCK2_COMPILER_FENCE();
  lock2_atomic_store_u64_explicit(state, seen + change, LOCK2_RELAXED);
  LOCK2_COMPILER_FENCE();
  return true;
}

LOCK2_HELPER bool lock2_rwlock_is_first_reader(const lock2_rwlock_t *rwlock) {
  return (uintptr_t)lock2_atomic_load_ptr_explicit(&rwlock->first_reader, LOCK2_RELAXED) == lock2_thread_self();
}

LOCK2_HELPER void lock2_rwlock_set_first_reader(lock2_rwlock_t *rwlock, uintptr_t thread) {
  lock2_atomic_store_ptr_explicit(&rwlock->first_reader, (void *)thread, LOCK2_RELAXED);
}

LOCK2_HELPER bool lock2_rwlock_rdlock_fast(lock2_rwlock_t *rwlock) {
  const bool acquired = lock2_rwlock_step(rwlock, LOCK2_STATE(0xff, LOCK2_FLAG_WRITER_WAITS), LOCK2_KEY_FREE,
                                          LOCK2_STATE(LOCK2_KEY_SHARED, LOCK2_FLAG_READER), LOCK2_ACQUIRE);
  if (acquired) lock2_rwlock_set_first_reader(rwlock, lock2_thread_self());
  return acquired;
}

LOCK2_HELPER bool lock2_rwlock_rdunlock_fast(lock2_rwlock_t *rwlock) {
  const uint64_t one_reader = LOCK2_STATE(LOCK2_KEY_SHARED, LOCK2_FLAG_READER);
  const uint64_t mask = LOCK2_STATE(0xff, ~(LOCK2_FLAG_CONTENDED | LOCK2_FLAG_USED));
  const uint64_t seen = lock2_atomic_load_u64_explicit((uint64_t *)(void *)&rwlock->word, LOCK2_RELAXED);
  if ((seen & mask) != one_reader || !lock2_rwlock_is_first_reader(rwlock)) return false;
  lock2_rwlock_set_first_reader(rwlock, 0);
  if (lock2_rwlock_step(rwlock, mask, one_reader, 0 - one_reader, LOCK2_RELEASE)) return true;
  lock2_rwlock_set_first_reader(rwlock, lock2_thread_self());
  return false;
}

LOCK2_END_C

#endif
