/* The wait group, as in Go: a count of unfinished tasks, and a wait until there is none. Zeroed memory is a count of 0,
 * and it needs no destroy call: it may be freed once every wait has returned, even while the call that ended them is
 * still returning. It may be used again at any time. */
#ifndef LOCK2_WAIT_GROUP_H
#define LOCK2_WAIT_GROUP_H

#include <lock2/detail/phase.h>

LOCK2_BEGIN_C

typedef struct lock2_wait_group {
  lock2_phase_t phase;
} lock2_wait_group_t;

#define LOCK2_WAIT_GROUP_MAX 0x7fffffff

/* A constant initialiser, for `count` from 0 to LOCK2_WAIT_GROUP_MAX. */
#define LOCK2_WAIT_GROUP_INIT(count) \
  {                                  \
    { 0, (uint32_t)(count) }         \
  }

/* The out-of-line halves of the calls below. */
LOCK2_API void lock2_wait_group_add_slow(lock2_wait_group_t *group, int64_t delta);
LOCK2_API int lock2_wait_group_wait_slow(lock2_wait_group_t *group, const lock2_waiter_t *waiter, lock2_clock_t clock,
                                         const struct timespec *deadline);

/* Changes the count. If that makes it 0, every wait in progress ends. It aborts with a message if the count would be
 * negative or above LOCK2_WAIT_GROUP_MAX. */
LOCK2_INLINE void lock2_wait_group_add(lock2_wait_group_t *group, int64_t delta) {
  LOCK2_TSAN_BEFORE_GIVE(group);
  lock2_wait_group_add_slow(group, delta);
  LOCK2_TSAN_AFTER_GIVE(group);
}

/* Lowers the count by one. */
LOCK2_INLINE void lock2_wait_group_done(lock2_wait_group_t *group) { lock2_wait_group_add(group, -1); }

/* Returns whether the count is 0. If so, what the tasks did is visible, as after a wait. */
LOCK2_INLINE bool lock2_wait_group_try_wait(lock2_wait_group_t *group) {
  LOCK2_TSAN_BEFORE_TAKE(group);
  const bool is_done = lock2_atomic_load_u32_explicit(&group->phase.pending, LOCK2_ACQUIRE) == 0;
  LOCK2_TSAN_AFTER_TAKE(group, is_done);
  return is_done;
}

/* As lock2_wait_group_wait_until, but sleeps through `waiter` (null: blocks the thread). */
LOCK2_INLINE int lock2_wait_group_wait_with(lock2_wait_group_t *group, const lock2_waiter_t *waiter,
                                            lock2_clock_t clock, const struct timespec *deadline) {
  LOCK2_TSAN_DIVERT(waiter);
  LOCK2_TSAN_BEFORE_TAKE(group);
  const int error = lock2_wait_group_wait_slow(group, waiter, clock, deadline);
  LOCK2_TSAN_AFTER_TAKE(group, error == 0);
  return error;
}

/* Returns 0 once the count has been 0, or ETIMEDOUT or EINVAL (see deadline.h). */
LOCK2_INLINE int lock2_wait_group_wait_until(lock2_wait_group_t *group, lock2_clock_t clock,
                                             const struct timespec *deadline) {
  return lock2_wait_group_wait_with(group, LOCK2_NULL, clock, deadline);
}

/* Waits until the count has been 0. */
LOCK2_INLINE void lock2_wait_group_wait(lock2_wait_group_t *group) {
  (void)lock2_wait_group_wait_until(group, LOCK2_CLOCK_MONOTONIC, LOCK2_NULL);
}

LOCK2_END_C

#endif
