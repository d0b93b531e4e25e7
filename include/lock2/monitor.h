/* The monitor: a re-entrant lock with a wait set, as behind Java's `synchronized`, in 8 bytes. Zeroed memory is an
 * unlocked one. It needs no destroy call, and may be freed whenever no thread holds, enters or waits on it, even
 * while the last exit is still returning. The owner is a thread, so a fiber must not switch while it holds one.
 *
 * A monitor is "biased" while only one thread has used it, "thin" while its 8 bytes name its owner, and "fat" while it
 * borrows a "record", which has a mutex and a condition variable.
 *
 * detail/mark.h explains the protocol. */
#ifndef LOCK2_MONITOR_H
#define LOCK2_MONITOR_H

#include <lock2/deadline.h>
#include <lock2/detail/mark.h>
#include <lock2/detail/tsan.h>

LOCK2_BEGIN_C

typedef struct LOCK2_ALIGNED(8) lock2_monitor {
  uint64_t mark;
} lock2_monitor_t;

#define LOCK2_MONITOR_INIT \
  { 0 }

#define LOCK2_MONITOR_MAX_DEPTH (LOCK2_MARK_MAX_REENTRIES + 1)

/* How many times the calling thread holds it. */
LOCK2_API uint32_t lock2_monitor_depth(const lock2_monitor_t *monitor);

/* Whether the calling thread holds it. */
LOCK2_INLINE bool lock2_monitor_held(const lock2_monitor_t *monitor) { return lock2_monitor_depth(monitor) != 0; }

/* The out-of-line halves of the calls below. */
LOCK2_API int lock2_monitor_enter_slow(lock2_monitor_t *monitor, lock2_clock_t clock, const struct timespec *deadline);
LOCK2_API bool lock2_monitor_try_enter_slow(lock2_monitor_t *monitor);
LOCK2_API int lock2_monitor_exit_slow(lock2_monitor_t *monitor);
LOCK2_API int lock2_monitor_wait_slow(lock2_monitor_t *monitor, lock2_clock_t clock, const struct timespec *deadline);

/* ThreadSanitizer is told of the outermost entry and exit alone. */
#ifdef LOCK2_TSAN_ANNOTATIONS
#define LOCK2_TSAN_ONLY(condition) (condition)
#else
#define LOCK2_TSAN_ONLY(condition) (lock2_note_unchecked(), false)
#endif

/* As lock2_monitor_enter, and may return ETIMEDOUT or EINVAL (see deadline.h). */
LOCK2_INLINE int lock2_monitor_enter_until(lock2_monitor_t *monitor, lock2_clock_t clock,
                                           const struct timespec *deadline) {
  const bool annotate = LOCK2_TSAN_ONLY(lock2_monitor_depth(monitor) == 0);
  if (annotate) LOCK2_TSAN_BEFORE_LOCK(monitor, deadline ? LOCK2_TSAN_TRY : 0);
  const int error =
      LOCK2_LIKELY(lock2_mark_enter(&monitor->mark)) ? 0 : lock2_monitor_enter_slow(monitor, clock, deadline);
  if (annotate) LOCK2_TSAN_AFTER_LOCK(monitor, deadline ? LOCK2_TSAN_TRY : 0, error == 0);
  return error;
}

/* Returns 0 holding it once more. Only a re-entry can fail, and then changes nothing: with EAGAIN at
 * LOCK2_MONITOR_MAX_DEPTH, or with ENOMEM if it is more than 32 deep and there is no memory for a record. */
LOCK2_INLINE int lock2_monitor_enter(lock2_monitor_t *monitor) {
  return lock2_monitor_enter_until(monitor, LOCK2_CLOCK_MONOTONIC, LOCK2_NULL);
}

/* Returns whether it entered: false if another thread is inside or on its way in or out, or if a re-entry fails. */
LOCK2_INLINE bool lock2_monitor_try_enter(lock2_monitor_t *monitor) {
  const bool annotate = LOCK2_TSAN_ONLY(lock2_monitor_depth(monitor) == 0);
  if (annotate) LOCK2_TSAN_BEFORE_LOCK(monitor, LOCK2_TSAN_TRY);
  const bool entered = lock2_mark_enter(&monitor->mark) || lock2_monitor_try_enter_slow(monitor);
  if (annotate) LOCK2_TSAN_AFTER_LOCK(monitor, LOCK2_TSAN_TRY, entered);
  return entered;
}

/* Undoes one entry. Returns 0, or EPERM and changes nothing if the calling thread does not hold it. */
LOCK2_INLINE int lock2_monitor_exit(lock2_monitor_t *monitor) {
  const bool annotate = LOCK2_TSAN_ONLY(lock2_monitor_depth(monitor) == 1);
  if (annotate) LOCK2_TSAN_BEFORE_UNLOCK(monitor, 0);
  const int error = LOCK2_LIKELY(lock2_mark_exit(&monitor->mark)) ? 0 : lock2_monitor_exit_slow(monitor);
  if (annotate) LOCK2_TSAN_AFTER_UNLOCK(monitor, 0);
  return error;
}

/* As lock2_monitor_wait, and may return ETIMEDOUT or EINVAL (see deadline.h), holding the monitor as before. A wait
 * that times out has consumed no notification. */
LOCK2_INLINE int lock2_monitor_wait_until(lock2_monitor_t *monitor, lock2_clock_t clock,
                                          const struct timespec *deadline) {
  const bool annotate = LOCK2_TSAN_ONLY(lock2_monitor_depth(monitor) != 0);
  if (annotate) {
    LOCK2_TSAN_BEFORE_UNLOCK(monitor, 0);
    LOCK2_TSAN_AFTER_UNLOCK(monitor, 0);
    LOCK2_TSAN_BEFORE_LOCK(monitor, 0);
  }
  const int error = lock2_monitor_wait_slow(monitor, clock, deadline);
  if (annotate) LOCK2_TSAN_AFTER_LOCK(monitor, 0, true);
  return error;
}

/* Gives up every level of recursion, waits to be notified, restores them and returns 0. Call it in a loop that tests
 * the condition. Changes nothing and returns EPERM if the calling thread does not hold the monitor, or ENOMEM if there
 * is no memory for a record. It is not a cancellation point. */
LOCK2_INLINE int lock2_monitor_wait(lock2_monitor_t *monitor) {
  return lock2_monitor_wait_until(monitor, LOCK2_CLOCK_MONOTONIC, LOCK2_NULL);
}

/* Wake at least one waiter, or all. They return 0, or EPERM if the calling thread does not hold the monitor. */
LOCK2_API int lock2_monitor_notify(lock2_monitor_t *monitor);
LOCK2_API int lock2_monitor_notify_all(lock2_monitor_t *monitor);

/* Takes back the record of every fat monitor that nobody holds, enters or waits on, and returns how many. It touches
 * no monitor. Nobody has to call it: only about LOCK2_MONITOR_IDLE_RECORDS records stay with such monitors. */
LOCK2_API size_t lock2_monitor_deflate_idle(void);

#define LOCK2_MONITOR_IDLE_RECORDS 64

/* Sets whether fresh monitors may become biased, as they do by default. Biases that exist stay. Turn it off before
 * the first entry in a process that must not call membarrier. */
LOCK2_API void lock2_monitor_allow_bias(bool allow);

typedef int lock2_monitor_state_t;
enum {
  LOCK2_MONITOR_BIASABLE = 0, /* Never entered. */
  LOCK2_MONITOR_BIASED = 1,   /* Held or not. */
  LOCK2_MONITOR_UNLOCKED = 2, /* Not biasable, and with no record. */
  LOCK2_MONITOR_THIN = 3,     /* Held, with no record. */
  LOCK2_MONITOR_FAT = 4       /* Held or not. */
};

/* Threads are named as by lock2_monitor_thread, and 0 is none. */
typedef struct lock2_monitor_snapshot {
  lock2_monitor_state_t state;
  uint32_t depth;      /* How many times the owner holds it. */
  uintptr_t owner;     /* The thread that is inside. */
  uintptr_t biased_to; /* In LOCK2_MONITOR_BIASED. */
  uint32_t entering;   /* Threads that wait to enter. */
  uint32_t waiting;    /* Threads in a wait call, notified or not. */
} lock2_monitor_snapshot_t;

/* The calling thread's name in snapshots. */
LOCK2_INLINE uintptr_t lock2_monitor_thread(void) { return lock2_thread_self(); }

/* Any thread may look, and it changes no state. While others use the monitor, the fields are not from one instant. */
LOCK2_API lock2_monitor_snapshot_t lock2_monitor_inspect(const lock2_monitor_t *monitor);

/* Writes `snapshot` as one line with no newline, and returns what snprintf does. LOCK2_MONITOR_LINE bytes suffice. */
LOCK2_API int lock2_monitor_format(const lock2_monitor_snapshot_t *snapshot, char *line, size_t size);

#define LOCK2_MONITOR_LINE 128

LOCK2_END_C

#endif
