/* The mutex. Zeroed memory is an unlocked mutex, and it needs no destroy call: its next owner may free it even
 * while the previous unlock is still returning. It is not re-entrant and has no owner, so any thread may unlock
 * it. It works within one process. */
#ifndef LOCK2_MUTEX_H
#define LOCK2_MUTEX_H

#include <lock2/deadline.h>
#include <lock2/detail/key.h>
#include <lock2/detail/tsan.h>
#include <lock2/waiter.h>

LOCK2_BEGIN_C

typedef struct LOCK2_CAPABILITY("mutex") LOCK2_ALIGNED(8) lock2_mutex {
  uint32_t key;
  lock2_hints_t hints;
} lock2_mutex_t;

#define LOCK2_MUTEX_INIT \
  {                      \
    0, { 0, 0, 0 }       \
  }

/* The out-of-line halves of the calls below. */
LOCK2_API void lock2_mutex_lock_slow(lock2_mutex_t *mutex);
LOCK2_API int lock2_mutex_wait_slow(lock2_mutex_t *mutex, const lock2_waiter_t *waiter, lock2_clock_t clock,
                                    const struct timespec *deadline);
LOCK2_API void lock2_mutex_unlock_slow(lock2_mutex_t *mutex);
LOCK2_API bool lock2_key_try_slow(uint32_t *key);

/* The steps of the calls below. Not part of the API. A try-lock loads first, because programs poll with it, and a
 * failed CAS would take the cache line from the holder. */
LOCK2_ATOMIC_INLINE bool lock2_key_try(uint32_t *key) {
  return !lock2_key_is_held(key) && (lock2_key_cas(key) || lock2_key_try_slow(key));
}

LOCK2_ATOMIC_INLINE bool lock2_mutex_release(lock2_mutex_t *mutex, uint32_t idle) {
  return LOCK2_LIKELY(lock2_count_release(&mutex->hints)) && lock2_key_release(&mutex->key, idle);
}

/* Waits until it holds the mutex. */
LOCK2_FAST void lock2_mutex_lock(lock2_mutex_t *mutex) LOCK2_ACQUIRES(mutex) {
  LOCK2_TSAN_BEFORE_LOCK(mutex, 0);
  if (LOCK2_UNLIKELY(!lock2_key_acquire(&mutex->key))) {
    lock2_mutex_lock_slow(mutex);
  }
  LOCK2_TSAN_AFTER_LOCK(mutex, 0, true);
}

/* Takes the mutex if nobody holds it, and returns whether it did. Never fails spuriously, and never sleeps. It spins
 * for up to 100 us if the mutex is being handed to a waiter that has starved. */
LOCK2_FAST bool lock2_mutex_trylock(lock2_mutex_t *mutex) LOCK2_TRY_ACQUIRES(true, mutex) {
  LOCK2_TSAN_BEFORE_LOCK(mutex, LOCK2_TSAN_TRY);
  const bool acquired = lock2_key_try(&mutex->key);
  LOCK2_TSAN_AFTER_LOCK(mutex, LOCK2_TSAN_TRY, acquired);
  return acquired;
}

/* As lock2_mutex_lock_until, but sleeps through `waiter` (null: blocks the thread). */
LOCK2_INLINE int lock2_mutex_lock_with(lock2_mutex_t *mutex, const lock2_waiter_t *waiter, lock2_clock_t clock,
                                       const struct timespec *deadline) LOCK2_TRY_ACQUIRES(0, mutex) {
  LOCK2_TSAN_DIVERT(waiter);
  LOCK2_TSAN_BEFORE_LOCK(mutex, (deadline ? LOCK2_TSAN_TRY : 0) | LOCK2_TSAN_BY(waiter));
  const int error =
      LOCK2_LIKELY(lock2_key_cas(&mutex->key)) ? 0 : lock2_mutex_wait_slow(mutex, waiter, clock, deadline);
  LOCK2_TSAN_AFTER_LOCK(mutex, LOCK2_TSAN_TRY | LOCK2_TSAN_BY(waiter), error == 0);
  return error;
}

/* Returns 0 holding the mutex, or ETIMEDOUT or EINVAL (see deadline.h) without it. */
LOCK2_INLINE int lock2_mutex_lock_until(lock2_mutex_t *mutex, lock2_clock_t clock, const struct timespec *deadline)
    LOCK2_TRY_ACQUIRES(0, mutex) {
  return lock2_mutex_lock_with(mutex, LOCK2_NULL, clock, deadline);
}

/* Releases the mutex, which must be locked. Unless NDEBUG is defined, an unlocked one aborts with a message. */
LOCK2_FAST void lock2_mutex_unlock(lock2_mutex_t *mutex) LOCK2_RELEASES(mutex) {
  LOCK2_TSAN_BEFORE_UNLOCK(mutex, 0);
  LOCK2_CHECK(lock2_key_is_held(&mutex->key), "unlock of an unlocked mutex");
  if (LOCK2_UNLIKELY(!lock2_mutex_release(mutex, 0))) lock2_mutex_unlock_slow(mutex);
  LOCK2_TSAN_AFTER_UNLOCK(mutex, 0);
}

LOCK2_END_C

#endif
