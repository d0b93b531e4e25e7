/* The counting semaphore. Zeroed memory is one with no permits, and it needs no destroy call: the thread that takes a
 * permit may free it even while the release is still returning. A running thread may pass a sleeper, but cannot
 * starve it. */
#ifndef LOCK2_SEMAPHORE_H
#define LOCK2_SEMAPHORE_H

#include <lock2/detail/handover.h>
#include <lock2/waiter.h>

LOCK2_BEGIN_C

/* lib/semaphore.hpp explains the fields. */
typedef struct LOCK2_ALIGNED(8) lock2_semaphore {
  uint32_t permits;
  uint32_t sleepers;
} lock2_semaphore_t;

#define LOCK2_SEMAPHORE_MAX 0x7fffffffU

/* A constant initialiser, for `permits` from 0 to LOCK2_SEMAPHORE_MAX. */
#define LOCK2_SEMAPHORE_INIT(permits) \
  { (uint32_t)(permits), 0 }

/* The out-of-line halves of the calls below. */
LOCK2_API bool lock2_semaphore_try_slow(lock2_semaphore_t *semaphore);
LOCK2_API int lock2_semaphore_wait_slow(lock2_semaphore_t *semaphore, const lock2_waiter_t *waiter, lock2_clock_t clock,
                                        const struct timespec *deadline);
LOCK2_API int lock2_semaphore_release_slow(lock2_semaphore_t *semaphore, uint32_t permits);

/* Takes a permit if there is one, and returns whether it did. Never sleeps. It spins for up to 100 us if the permits
 * are being handed to a waiter that has starved. */
LOCK2_INLINE bool lock2_semaphore_try_acquire(lock2_semaphore_t *semaphore) {
  LOCK2_TSAN_BEFORE_TAKE(semaphore);
  const bool acquired = lock2_semaphore_try_slow(semaphore);
  LOCK2_TSAN_AFTER_TAKE(semaphore, acquired);
  return acquired;
}

/* As lock2_semaphore_acquire_until, but sleeps through `waiter` (null: blocks the thread). */
LOCK2_INLINE int lock2_semaphore_acquire_with(lock2_semaphore_t *semaphore, const lock2_waiter_t *waiter,
                                              lock2_clock_t clock, const struct timespec *deadline) {
  LOCK2_TSAN_DIVERT(waiter);
  LOCK2_TSAN_BEFORE_TAKE(semaphore);
  const int error = lock2_semaphore_wait_slow(semaphore, waiter, clock, deadline);
  LOCK2_TSAN_AFTER_TAKE(semaphore, error == 0);
  return error;
}

/* Returns 0 with a permit, or ETIMEDOUT or EINVAL (see deadline.h) without one. */
LOCK2_INLINE int lock2_semaphore_acquire_until(lock2_semaphore_t *semaphore, lock2_clock_t clock,
                                               const struct timespec *deadline) {
  return lock2_semaphore_acquire_with(semaphore, LOCK2_NULL, clock, deadline);
}

/* Waits until it has taken a permit. */
LOCK2_INLINE void lock2_semaphore_acquire(lock2_semaphore_t *semaphore) {
  (void)lock2_semaphore_acquire_until(semaphore, LOCK2_CLOCK_MONOTONIC, LOCK2_NULL);
}

/* Adds `permits`. Returns 0, or EOVERFLOW, having added none, if there would be more than LOCK2_SEMAPHORE_MAX. It may
 * be called from a signal handler. */
LOCK2_INLINE int lock2_semaphore_release(lock2_semaphore_t *semaphore, uint32_t permits) {
  LOCK2_TSAN_BEFORE_GIVE(semaphore);
  const int error = lock2_semaphore_release_slow(semaphore, permits);
  LOCK2_TSAN_AFTER_GIVE(semaphore);
  return error;
}

LOCK2_END_C

#endif
