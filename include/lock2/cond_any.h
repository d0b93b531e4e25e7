/* Waiting on a lock2_cond_t with a lock of any kind. */
#ifndef LOCK2_COND_ANY_H
#define LOCK2_COND_ANY_H

#include <lock2/cond.h>

LOCK2_BEGIN_C

/* The out-of-line half of the call below. */
LOCK2_API int lock2_cond_wait_any_slow(lock2_cond_t *cond, void (*unlock)(void *), void *argument,
                                       const lock2_waiter_t *waiter, lock2_clock_t clock,
                                       const struct timespec *deadline);

typedef struct lock2_callback {
  void (*function)(void *);
  void *argument;
} lock2_callback_t;

/* Shows ThreadSanitizer a call from inside the library. Not part of the API. */
LOCK2_HELPER void lock2_call_visibly(void *callback) {
  LOCK2_TSAN_END_IGNORE(callback);
  ((lock2_callback_t *)callback)->function(((lock2_callback_t *)callback)->argument);
  LOCK2_TSAN_BEGIN_IGNORE(callback);
}

/* Joins the waiters, calls `unlock(argument)`, and waits to be woken, through `waiter` (null: blocks the thread).
 * Returns 0, or ETIMEDOUT or EINVAL (see deadline.h), always having called `unlock`. The caller then locks again.
 *
 * Waiters have to join one at a time. So if the caller's lock is a shared one, it must hold a mutex too, and `unlock`
 * must release both. */
LOCK2_INLINE int lock2_cond_wait_any(lock2_cond_t *cond, void (*unlock)(void *), void *argument,
                                     const lock2_waiter_t *waiter, lock2_clock_t clock,
                                     const struct timespec *deadline) {
  lock2_callback_t callback = {unlock, argument};
  LOCK2_TSAN_DIVERT(waiter);
  LOCK2_TSAN_BEGIN_IGNORE(cond);
  const int error = lock2_cond_wait_any_slow(cond, lock2_call_visibly, &callback, waiter, clock, deadline);
  LOCK2_TSAN_END_IGNORE(cond);
  return error;
}

LOCK2_END_C

#endif
