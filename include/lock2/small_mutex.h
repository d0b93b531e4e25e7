/* A mutex in 4 bytes, for a lock in every object or a slot the size of an SRWLOCK. It behaves as lock2_mutex_t does,
 * and is as fast while contention is rare. It has no room for the hints that make a busy lock2_mutex_t faster, and has
 * no await or run. To wait on a condition with it, use lock2_cond_wait_any. */
#ifndef LOCK2_SMALL_MUTEX_H
#define LOCK2_SMALL_MUTEX_H

#include <lock2/mutex.h>

LOCK2_BEGIN_C

typedef struct LOCK2_CAPABILITY("mutex") lock2_small_mutex {
  uint32_t key;
} lock2_small_mutex_t;

#define LOCK2_SMALL_MUTEX_INIT \
  { 0 }

/* The out-of-line halves of the calls below. */
LOCK2_API int lock2_small_mutex_wait_slow(lock2_small_mutex_t *mutex, const lock2_waiter_t *waiter, lock2_clock_t clock,
                                          const struct timespec *deadline);
LOCK2_API void lock2_small_mutex_unlock_slow(lock2_small_mutex_t *mutex);

/* Waits until it holds the mutex. */
LOCK2_FAST void lock2_small_mutex_lock(lock2_small_mutex_t *mutex) LOCK2_ACQUIRES(mutex) {
  LOCK2_TSAN_BEFORE_LOCK(mutex, 0);
  if (LOCK2_UNLIKELY(!lock2_key_acquire(&mutex->key))) {
    (void)lock2_small_mutex_wait_slow(mutex, LOCK2_NULL, LOCK2_CLOCK_MONOTONIC, LOCK2_NULL);
  }
  LOCK2_TSAN_AFTER_LOCK(mutex, 0, true);
}

/* Takes the mutex if nobody holds it, and returns whether it did. As lock2_mutex_trylock, it may spin briefly. */
LOCK2_FAST bool lock2_small_mutex_trylock(lock2_small_mutex_t *mutex) LOCK2_TRY_ACQUIRES(true, mutex) {
  LOCK2_TSAN_BEFORE_LOCK(mutex, LOCK2_TSAN_TRY);
  const bool acquired = lock2_key_try(&mutex->key);
  LOCK2_TSAN_AFTER_LOCK(mutex, LOCK2_TSAN_TRY, acquired);
  return acquired;
}

/* As lock2_small_mutex_lock_until, but sleeps through `waiter` (null: blocks the thread). */
LOCK2_INLINE int lock2_small_mutex_lock_with(lock2_small_mutex_t *mutex, const lock2_waiter_t *waiter,
                                             lock2_clock_t clock, const struct timespec *deadline)
    LOCK2_TRY_ACQUIRES(0, mutex) {
  LOCK2_TSAN_DIVERT(waiter);
  LOCK2_TSAN_BEFORE_LOCK(mutex, (deadline ? LOCK2_TSAN_TRY : 0) | LOCK2_TSAN_BY(waiter));
  const int error = lock2_key_cas(&mutex->key) ? 0 : lock2_small_mutex_wait_slow(mutex, waiter, clock, deadline);
  LOCK2_TSAN_AFTER_LOCK(mutex, LOCK2_TSAN_TRY | LOCK2_TSAN_BY(waiter), error == 0);
  return error;
}

/* Returns 0 holding the mutex, or ETIMEDOUT or EINVAL (see deadline.h) without it. */
LOCK2_INLINE int lock2_small_mutex_lock_until(lock2_small_mutex_t *mutex, lock2_clock_t clock,
                                              const struct timespec *deadline) LOCK2_TRY_ACQUIRES(0, mutex) {
  return lock2_small_mutex_lock_with(mutex, LOCK2_NULL, clock, deadline);
}

/* Releases the mutex, which must be locked. Unless NDEBUG is defined, an unlocked one aborts with a message. */
LOCK2_FAST void lock2_small_mutex_unlock(lock2_small_mutex_t *mutex) LOCK2_RELEASES(mutex) {
  LOCK2_TSAN_BEFORE_UNLOCK(mutex, 0);
  LOCK2_CHECK(lock2_key_is_held(&mutex->key), "unlock of an unlocked mutex");
  if (LOCK2_UNLIKELY(!lock2_key_release(&mutex->key, 0))) lock2_small_mutex_unlock_slow(mutex);
  LOCK2_TSAN_AFTER_UNLOCK(mutex, 0);
}

LOCK2_END_C

#endif
