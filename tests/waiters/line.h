/* A look at the line in which fibers and io_uring requests wait for a mutex. */
#ifndef LOCK2_TESTS_LINE_H
#define LOCK2_TESTS_LINE_H

#include <lock2/async.h>

static inline void note_notification(void *notified) { *(bool *)notified = true; }

/* A wait that was left in line would get the wake-up that is meant for a new one. Only the caller may hold `mutex`. */
static inline bool has_queued_waits(lock2_mutex_t *mutex) {
  const bool was_free = lock2_mutex_trylock(mutex);
  bool notified = false;
  lock2_async_t newcomer;
  lock2_async_init(&newcomer, note_notification, &notified);
  (void)lock2_async_lock(&newcomer, mutex);
  lock2_mutex_unlock(mutex);
  lock2_async_cancel(&newcomer);
  if (!was_free) lock2_mutex_lock(mutex);
  return !notified;
}

#endif
