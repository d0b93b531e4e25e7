/* Combining: a section that finds its mutex held may be run by the holder, which has the data in its cache.
 *
 * A section runs with the mutex held, on any thread that is in one of these calls. It must not depend on which thread
 * that is, must return normally, and must not release the mutex, even by waiting. One call runs at most
 * LOCK2_RUN_MAX_SERVED sections of other threads, and a plain unlock runs none. A call with a deadline or a waiter
 * always runs its own section.
 *
 * Any other call should end in one of the ways that await.h lists. If it is left in another way, such as setcontext,
 * another thread may still start its section within a millisecond. Before freeing what the section refers to, wait that
 * long and then lock the mutex once. await.h's rule about later jumps applies too. A C++ callable itself may be
 * destroyed if it and its result are trivially copyable and take at most 80 bytes together. */
#ifndef LOCK2_COMBINE_H
#define LOCK2_COMBINE_H

#include <lock2/mutex.h>

LOCK2_BEGIN_C

#define LOCK2_RUN_MAX_SERVED 256

typedef void (*lock2_section_t)(void *argument);

/* The out-of-line halves of the calls below. The first returns EINPROGRESS holding the mutex if the section has not
 * run. If `size` is not 0, another thread runs it on a copy of that much of `argument`, which is then copied back. */
LOCK2_API int lock2_mutex_run_slow(lock2_mutex_t *mutex, lock2_section_t section, void *argument, size_t size,
                                   const lock2_waiter_t *waiter, lock2_clock_t clock, const struct timespec *deadline);
LOCK2_API void lock2_mutex_serve_slow(lock2_mutex_t *mutex);

/* The steps of a run. Where the annotations have to know who holds what, each thread runs its own section. Not part of
 * the API. */
#ifdef LOCK2_TSAN_ANNOTATIONS
LOCK2_HELPER bool lock2_run_begin(lock2_mutex_t *mutex) {
  (void)mutex;
  return false;
}

LOCK2_HELPER int lock2_run_offer(lock2_mutex_t *mutex, lock2_section_t section, void *argument, size_t size,
                                 const lock2_waiter_t *waiter, lock2_clock_t clock,
                                 const struct timespec *deadline) LOCK2_UNCHECKED {
  (void)section, (void)argument, (void)size;
  const int error = lock2_mutex_lock_with(mutex, waiter, clock, deadline);
  return error == 0 ? EINPROGRESS : error;
}

LOCK2_HELPER void lock2_run_end(lock2_mutex_t *mutex) LOCK2_UNCHECKED { lock2_mutex_unlock(mutex); }
#else
LOCK2_HELPER bool lock2_run_begin(lock2_mutex_t *mutex) {
  lock2_note_unchecked();
  return lock2_key_acquire(&mutex->key);
}

LOCK2_HELPER int lock2_run_offer(lock2_mutex_t *mutex, lock2_section_t section, void *argument, size_t size,
                                 const lock2_waiter_t *waiter, lock2_clock_t clock, const struct timespec *deadline) {
  return lock2_mutex_run_slow(mutex, section, argument, size, waiter, clock, deadline);
}

LOCK2_HELPER void lock2_run_end(lock2_mutex_t *mutex) {
  if (LOCK2_UNLIKELY(!lock2_mutex_release(mutex, 0))) lock2_mutex_serve_slow(mutex);
}
#endif

/* As lock2_mutex_run_until, but sleeps through `waiter` (null: blocks the thread). */
LOCK2_INLINE int lock2_mutex_run_with(lock2_mutex_t *mutex, lock2_section_t section, void *argument,
                                      const lock2_waiter_t *waiter, lock2_clock_t clock,
                                      const struct timespec *deadline) {
  if (LOCK2_UNLIKELY(!lock2_run_begin(mutex))) {
    const int result = lock2_run_offer(mutex, section, argument, 0, waiter, clock, deadline);
    if (result != EINPROGRESS) return result;
  }
  section(argument);
  lock2_run_end(mutex);
  return 0;
}

/* Returns 0 once `section(argument)` has run under `mutex`, or ETIMEDOUT or EINVAL (see deadline.h) if it never will.
 * The deadline is for the section's start. */
LOCK2_INLINE int lock2_mutex_run_until(lock2_mutex_t *mutex, lock2_section_t section, void *argument,
                                       lock2_clock_t clock, const struct timespec *deadline) {
  return lock2_mutex_run_with(mutex, section, argument, LOCK2_NULL, clock, deadline);
}

/* Returns once `section(argument)` has run under `mutex`, which the caller must not hold. */
LOCK2_INLINE void lock2_mutex_run(lock2_mutex_t *mutex, lock2_section_t section, void *argument) {
  (void)lock2_mutex_run_until(mutex, section, argument, LOCK2_CLOCK_MONOTONIC, LOCK2_NULL);
}

LOCK2_END_C

#endif
