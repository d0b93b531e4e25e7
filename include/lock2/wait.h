/* Waiting until a 32-bit word changes, as with a futex or std::atomic::wait. Change the word with an atomic operation,
 * and then wake its waiters. A wake call that finds no waiter makes no system call. It never reads the word, so a
 * waiter may free the word as soon as it has seen the change. */
#ifndef LOCK2_WAIT_H
#define LOCK2_WAIT_H

#include <lock2/detail/handover.h>
#include <lock2/waiter.h>

LOCK2_BEGIN_C

/* The out-of-line halves of the calls below. */
LOCK2_API int lock2_wait_slow(const uint32_t *word, uint32_t old, const lock2_waiter_t *waiter, lock2_clock_t clock,
                              const struct timespec *deadline);
LOCK2_API void lock2_wake_slow(const uint32_t *word, bool all);

/* Returns 0 once `*word` differs from `old`, which it reads with acquire order. Or returns ETIMEDOUT or EINVAL (see
 * deadline.h; a null `deadline` never comes). It sleeps through `waiter` (null: blocks the thread). A change that is
 * undone before the waiter has seen it does not end the wait. */
LOCK2_INLINE int lock2_wait(const uint32_t *word, uint32_t old, const lock2_waiter_t *waiter, lock2_clock_t clock,
                            const struct timespec *deadline) {
  LOCK2_TSAN_DIVERT(waiter);
  /* This load is inline, so that ThreadSanitizer sees it. */
  for (int error = 0; lock2_atomic_load_u32_explicit(word, LOCK2_ACQUIRE) == old;) {
    if (error != 0) return error;
    LOCK2_TSAN_BEGIN_IGNORE((void *)word);
    error = lock2_wait_slow(word, old, waiter, clock, deadline);
    LOCK2_TSAN_END_IGNORE((void *)word);
  }
  return 0;
}

/* Wakes at least one of the word's waiters, if there is any. */
LOCK2_INLINE void lock2_wake_one(const uint32_t *word) {
  LOCK2_TSAN_BEGIN_IGNORE((void *)word);
  lock2_wake_slow(word, false);
  LOCK2_TSAN_END_IGNORE((void *)word);
}

/* Wakes all of them. */
LOCK2_INLINE void lock2_wake_all(const uint32_t *word) {
  LOCK2_TSAN_BEGIN_IGNORE((void *)word);
  lock2_wake_slow(word, true);
  LOCK2_TSAN_END_IGNORE((void *)word);
}

LOCK2_END_C

#endif
