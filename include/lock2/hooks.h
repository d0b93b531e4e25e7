/* Contention hooks, for profilers. Only slow paths look at them. */
#ifndef LOCK2_HOOKS_H
#define LOCK2_HOOKS_H

#include <lock2/detail/base.h>

LOCK2_BEGIN_C

/* Each function may be null, runs on the thread that caused the event, and must not wait for a lock2 lock. `lock`
 * is the address of the mutex, rwlock, semaphore, latch, barrier or wait group. A wait for a condition, a predicate
 * or an address is not reported, but a wait to lock the mutex again afterwards is. */
typedef struct lock2_hooks {
  /* A lock call has to wait. The result is passed to wait_end. */
  uint64_t (*wait_begin)(void *context, const void *lock);
  /* That wait is over, with the lock or without. Not called if the wait is cancelled or jumped out of. */
  void (*wait_end)(void *context, const void *lock, uint64_t token, bool acquired);
  /* The caller has just released `lock`, and is about to wake a waiter or has reserved the lock for one. That waiter
   * may have timed out, and the lock may be freed already. */
  void (*contended_release)(void *context, const void *lock);
  void *context;
} lock2_hooks_t;

/* Installs `hooks` (null: none) and returns the previous ones. The struct is not copied, and a wait that began
 * under it ends under it, so it must outlive those waits. `lock2 profile` works whatever hooks are installed. */
LOCK2_API const lock2_hooks_t *lock2_hooks_set(const lock2_hooks_t *hooks);

LOCK2_END_C

#endif
