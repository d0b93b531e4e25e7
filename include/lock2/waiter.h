/* Waiting without blocking the thread. A fiber passes its own way to sleep to a call that ends in _with, such as
 * lock2_mutex_lock_with, and shares the lock with threads. */
#ifndef LOCK2_WAITER_H
#define LOCK2_WAITER_H

#include <lock2/deadline.h>

LOCK2_BEGIN_C

/* The two functions form a binary semaphore: each resume is matched by exactly one suspend that returns true,
 * and a second resume comes only after that. When the wait returns, no resume is left over. */
typedef struct lock2_waiter {
  /* Returns true once resumed, or false once `deadline` has passed on `clock` (null: never). If the resume came
   * first, returns true at once. It may return on another thread. lock2 passes short deadlines of its own even
   * if the wait has none, in case an unlock has missed this waiter. Ignoring one can lose a wake-up. */
  bool (*suspend)(void *context, lock2_clock_t clock, const struct timespec *deadline);
  /* Called from the thread that unlocks or signals. Must not block for long, or use the lock being waited for.
   * The context may be gone as soon as the matching suspend can return. */
  void (*resume)(void *context);
  void *context;
} lock2_waiter_t;

LOCK2_END_C

#endif
