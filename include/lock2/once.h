/* One-time initialisation. Zeroed memory has not run yet. */
#ifndef LOCK2_ONCE_H
#define LOCK2_ONCE_H

#include <lock2/mutex.h>

LOCK2_BEGIN_C

typedef struct lock2_once {
  lock2_mutex_t mutex;
  uint32_t done;
} lock2_once_t;

#define LOCK2_ONCE_INIT \
  { LOCK2_MUTEX_INIT, 0 }

/* Returns false once the initialisation is done, and its effects are visible. Otherwise returns true to one caller
 * at a time, who must try it and then call lock2_once_end; the others wait. */
LOCK2_INLINE bool lock2_once_begin(lock2_once_t *once) LOCK2_UNCHECKED {
  if (LOCK2_LIKELY(lock2_atomic_load_u32_explicit(&once->done, LOCK2_ACQUIRE) != 0)) return false;
  lock2_mutex_lock(&once->mutex);
  if (lock2_atomic_load_u32_explicit(&once->done, LOCK2_RELAXED) == 0) return true;
  lock2_mutex_unlock(&once->mutex);
  return false;
}

/* Ends an attempt. If it did not succeed, the next caller of lock2_once_begin tries. */
LOCK2_INLINE void lock2_once_end(lock2_once_t *once, bool succeeded) LOCK2_UNCHECKED {
  if (succeeded) lock2_atomic_store_u32_explicit(&once->done, 1, LOCK2_RELEASE);
  lock2_mutex_unlock(&once->mutex);
}

/* Runs `function(argument)` in the first caller, and returns when it has finished. The function must return
 * normally and must not use `once`. */
LOCK2_INLINE void lock2_once_call(lock2_once_t *once, void (*function)(void *), void *argument) {
  if (LOCK2_LIKELY(!lock2_once_begin(once))) return;
  function(argument);
  lock2_once_end(once, true);
}

LOCK2_END_C

#endif
