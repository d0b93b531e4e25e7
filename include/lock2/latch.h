/* The latch: a wait group whose count only goes down. wait_group.h describes the calls. Zeroed memory is an open
 * latch. */
#ifndef LOCK2_LATCH_H
#define LOCK2_LATCH_H

#include <lock2/wait_group.h>

LOCK2_BEGIN_C

typedef struct lock2_latch {
  lock2_wait_group_t group;
} lock2_latch_t;

#define LOCK2_LATCH_INIT(count) \
  { LOCK2_WAIT_GROUP_INIT(count) }

/* Lowers the count. It aborts with a message if that would make it negative. */
LOCK2_INLINE void lock2_latch_count_down(lock2_latch_t *latch, uint32_t count) {
  lock2_wait_group_add(&latch->group, -(int64_t)count);
}

LOCK2_INLINE bool lock2_latch_try_wait(lock2_latch_t *latch) { return lock2_wait_group_try_wait(&latch->group); }

LOCK2_INLINE int lock2_latch_wait_with(lock2_latch_t *latch, const lock2_waiter_t *waiter, lock2_clock_t clock,
                                       const struct timespec *deadline) {
  return lock2_wait_group_wait_with(&latch->group, waiter, clock, deadline);
}

LOCK2_INLINE int lock2_latch_wait_until(lock2_latch_t *latch, lock2_clock_t clock, const struct timespec *deadline) {
  return lock2_wait_group_wait_until(&latch->group, clock, deadline);
}

LOCK2_INLINE void lock2_latch_wait(lock2_latch_t *latch) { lock2_wait_group_wait(&latch->group); }

LOCK2_END_C

#endif
