/* The condition variable. Zeroed memory is a valid one, and it needs no destroy call: it may be freed as soon as
 * a signal or broadcast has woken its last waiter. Sleepers are woken oldest first, and on Linux by real-time
 * priority before that. A signal may wake several, and a wait can return with no signal of its own, so always wait in a
 * loop that tests the condition. The waits are not cancellation points. */
#ifndef LOCK2_COND_H
#define LOCK2_COND_H

#include <lock2/recursive.h>

LOCK2_BEGIN_C

/* lib/cond.cpp explains the fields. */
typedef struct LOCK2_ALIGNED(8) lock2_cond {
  uint32_t sequence;
  uint32_t waiters;
  void *mutex;
} lock2_cond_t;

#define LOCK2_COND_INIT \
  { 0, 0, LOCK2_NULL }

/* The out-of-line halves of the calls below. */
LOCK2_API void lock2_cond_signal_slow(lock2_cond_t *cond);
LOCK2_API void lock2_cond_broadcast_slow(lock2_cond_t *cond);
LOCK2_API int lock2_cond_wait_slow(lock2_cond_t *cond, lock2_mutex_t *mutex, const lock2_waiter_t *waiter,
                                   lock2_clock_t clock, const struct timespec *deadline);

LOCK2_HELPER bool lock2_cond_is_idle(const lock2_cond_t *cond) {
  return lock2_atomic_load_u32_explicit(&cond->waiters, LOCK2_ACQUIRE) == 0;
}

/* Wakes at least one waiter, if there is any. The caller need not hold the mutex. */
LOCK2_INLINE void lock2_cond_signal(lock2_cond_t *cond) {
  LOCK2_TSAN_BEGIN_IGNORE(cond);
  if (!lock2_cond_is_idle(cond)) lock2_cond_signal_slow(cond);
  LOCK2_TSAN_END_IGNORE(cond);
}

/* Wakes every waiter. The caller need not hold the mutex. */
LOCK2_INLINE void lock2_cond_broadcast(lock2_cond_t *cond) {
  LOCK2_TSAN_BEGIN_IGNORE(cond);
  if (!lock2_cond_is_idle(cond)) lock2_cond_broadcast_slow(cond);
  LOCK2_TSAN_END_IGNORE(cond);
}

/* As lock2_cond_wait_until, but sleeps through `waiter` (null: blocks the thread), for the mutex too. */
LOCK2_INLINE int lock2_cond_wait_with(lock2_cond_t *cond, lock2_mutex_t *mutex, const lock2_waiter_t *waiter,
                                      lock2_clock_t clock, const struct timespec *deadline) LOCK2_REQUIRES(mutex) {
  LOCK2_CHECK(lock2_key_is_held(&mutex->key), "condition wait with an unlocked mutex");
  LOCK2_TSAN_DIVERT(waiter);
  LOCK2_TSAN_BEFORE_UNLOCK(mutex, 0);
  LOCK2_TSAN_AFTER_UNLOCK(mutex, 0);
  LOCK2_TSAN_BEFORE_LOCK(mutex, LOCK2_TSAN_BY(waiter));
  const int error = lock2_cond_wait_slow(cond, mutex, waiter, clock, deadline);
  LOCK2_TSAN_AFTER_LOCK(mutex, LOCK2_TSAN_BY(waiter), true);
  return error;
}

/* Releases `mutex`, which the caller holds, and waits to be woken. Returns 0, or ETIMEDOUT or EINVAL (see
 * deadline.h), always holding `mutex` again. A wait that times out has consumed no signal. One whose deadline has
 * already passed times out. */
LOCK2_INLINE int lock2_cond_wait_until(lock2_cond_t *cond, lock2_mutex_t *mutex, lock2_clock_t clock,
                                       const struct timespec *deadline) LOCK2_REQUIRES(mutex) {
  return lock2_cond_wait_with(cond, mutex, LOCK2_NULL, clock, deadline);
}

/* Releases `mutex`, which the caller holds, waits to be woken, and takes `mutex` again. */
LOCK2_INLINE void lock2_cond_wait(lock2_cond_t *cond, lock2_mutex_t *mutex) LOCK2_REQUIRES(mutex) {
  (void)lock2_cond_wait_until(cond, mutex, LOCK2_CLOCK_MONOTONIC, LOCK2_NULL);
}

/* As lock2_cond_wait_until. Gives up every level of recursion and restores them. Returns EPERM at once if the
 * calling thread does not hold `mutex`. */
LOCK2_INLINE int lock2_cond_wait_recursive_until(lock2_cond_t *cond, lock2_recursive_t *mutex, lock2_clock_t clock,
                                                 const struct timespec *deadline) LOCK2_UNCHECKED {
  if (!lock2_recursive_held(mutex)) return EPERM;
  const uint32_t reentries = mutex->reentries;
  mutex->reentries = 0;
  lock2_recursive_set_owner(mutex, 0);
  const int error = lock2_cond_wait_until(cond, &mutex->mutex, clock, deadline);
  lock2_recursive_set_owner(mutex, lock2_thread_self());
  mutex->reentries = reentries;
  return error;
}

/* The same with no deadline. Returns 0 or EPERM. */
LOCK2_INLINE int lock2_cond_wait_recursive(lock2_cond_t *cond, lock2_recursive_t *mutex) {
  return lock2_cond_wait_recursive_until(cond, mutex, LOCK2_CLOCK_MONOTONIC, LOCK2_NULL);
}

LOCK2_END_C

#endif
