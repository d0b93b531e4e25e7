/* A semaphore's fields, and the steps on them that are inlined. lib/semaphore.hpp explains them. Not part of the
 * API. */
#ifndef LOCK2_DETAIL_SEMAPHORE_STEPS_H
#define LOCK2_DETAIL_SEMAPHORE_STEPS_H

#include <lock2/detail/rwlock_steps.h>
#include <lock2/waiter.h>

LOCK2_BEGIN_C

typedef struct lock2_semaphore {
  lock2_word_t word;
  uint32_t surplus;
} lock2_semaphore_t;

#define LOCK2_SEMAPHORE_ROOM 0xffffffU
#define LOCK2_FLAG_SURPLUS 0x40U
#define LOCK2_FLAG_PERMIT 0x100U

#define LOCK2_SEMAPHORE_SURPLUS(permits) ((permits) > LOCK2_SEMAPHORE_ROOM ? (permits)-LOCK2_SEMAPHORE_ROOM : 0U)
#define LOCK2_SEMAPHORE_FLAGS(permits) \
  ((permits) > LOCK2_SEMAPHORE_ROOM ? LOCK2_SEMAPHORE_ROOM << 8 | LOCK2_FLAG_SURPLUS : (permits) << 8)

LOCK2_API bool lock2_semaphore_try_slow(lock2_semaphore_t *semaphore);
LOCK2_API int lock2_semaphore_wait_slow(lock2_semaphore_t *semaphore, const lock2_waiter_t *waiter, lock2_clock_t clock,
                                        const struct timespec *deadline);
LOCK2_API int lock2_semaphore_release_slow(lock2_semaphore_t *semaphore, uint32_t permits);

LOCK2_HELPER uint32_t lock2_semaphore_permits_in(uint64_t state) {
  return (uint32_t)(state / LOCK2_STATE(0, LOCK2_FLAG_PERMIT)) & LOCK2_SEMAPHORE_ROOM;
}

/* Takes a permit, unless it is the last and either is kept for a waiter or has a surplus behind it. */
LOCK2_HELPER bool lock2_semaphore_take_fast(lock2_semaphore_t *semaphore) {
  uint64_t *state = (uint64_t *)(void *)&semaphore->word;
  const uint64_t seen = lock2_atomic_load_u64_explicit(state, LOCK2_RELAXED);
  uint64_t next = seen - LOCK2_STATE(0, LOCK2_FLAG_PERMIT);
  if (lock2_semaphore_permits_in(seen) <= 1) {
    if (lock2_semaphore_permits_in(seen) == 0 || (seen & LOCK2_STATE(0xff, LOCK2_FLAG_SURPLUS)) != 0) return false;
    next |= LOCK2_STATE(LOCK2_KEY_LOCKED, 0);
  }
  return lock2_atomic_cas_u64_explicit(state, seen, next, LOCK2_ACQUIRE);
}

/* Adds permits, unless a waiter needs attention or they do not fit. */
LOCK2_HELPER bool lock2_semaphore_give_fast(lock2_semaphore_t *semaphore, uint32_t permits) {
  uint64_t *state = (uint64_t *)(void *)&semaphore->word;
  const uint64_t seen = lock2_atomic_load_u64_explicit(state, LOCK2_RELAXED);
  if ((seen & LOCK2_STATE(0, LOCK2_FLAGS_FOR_UNLOCK & ~LOCK2_FLAG_CONTENDED)) != 0) return false;
  if (permits == 0 || permits > LOCK2_SEMAPHORE_ROOM - lock2_semaphore_permits_in(seen)) return false;
  const uint64_t next = (seen & ~LOCK2_STATE(LOCK2_KEY_LOCKED, 0)) + permits * LOCK2_STATE(0, LOCK2_FLAG_PERMIT);
  return lock2_atomic_cas_u64_explicit(state, seen, next, LOCK2_SEQ_CST);
}

LOCK2_END_C

#endif
