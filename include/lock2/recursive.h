/* A mutex that its owner may lock again. Zeroed memory is an unlocked one, and it needs no destroy call.
 * The owner is a thread, so a fiber must not switch away while it holds one: the thread's other fibers could enter. */
#ifndef LOCK2_RECURSIVE_H
#define LOCK2_RECURSIVE_H

#include <lock2/mutex.h>

LOCK2_BEGIN_C

typedef struct lock2_recursive {
  lock2_mutex_t mutex;
  void *owner;        /* Atomic. A thread only ever compares it with its own identity. */
  uint32_t reentries; /* Locks beyond the first. */
} lock2_recursive_t;

#define LOCK2_RECURSIVE_INIT \
  { LOCK2_MUTEX_INIT, LOCK2_NULL, 0 }

#define LOCK2_RECURSIVE_MAX_DEPTH UINT32_MAX

/* Whether the calling thread holds it. */
LOCK2_FAST bool lock2_recursive_held(const lock2_recursive_t *mutex) {
  return (uintptr_t)LOCK2_PRIMITIVE_LOAD(ptr, &mutex->owner, LOCK2_RELAXED) == lock2_thread_self();
}

/* How many times the calling thread holds it. */
LOCK2_INLINE uint32_t lock2_recursive_depth(const lock2_recursive_t *mutex) {
  return lock2_recursive_held(mutex) ? mutex->reentries + 1 : 0;
}

LOCK2_ATOMIC_INLINE void lock2_recursive_set_owner(lock2_recursive_t *mutex, uintptr_t owner) {
  LOCK2_PRIMITIVE_STORE(ptr, &mutex->owner, (void *)owner, LOCK2_RELAXED);
}

LOCK2_ATOMIC_INLINE int lock2_recursive_reenter(lock2_recursive_t *mutex) {
  if (LOCK2_UNLIKELY(mutex->reentries == LOCK2_RECURSIVE_MAX_DEPTH - 1)) return EAGAIN;
  mutex->reentries++;
  return 0;
}

/* Returns 0 holding it once more, or EAGAIN at LOCK2_RECURSIVE_MAX_DEPTH. */
LOCK2_FAST int lock2_recursive_lock(lock2_recursive_t *mutex) LOCK2_UNCHECKED {
  if (lock2_recursive_held(mutex)) return lock2_recursive_reenter(mutex);
  lock2_mutex_lock(&mutex->mutex);
  lock2_recursive_set_owner(mutex, lock2_thread_self());
  return 0;
}

/* Returns whether it locked: false if another thread holds it, or at LOCK2_RECURSIVE_MAX_DEPTH. */
LOCK2_INLINE bool lock2_recursive_trylock(lock2_recursive_t *mutex) LOCK2_UNCHECKED {
  if (lock2_recursive_held(mutex)) return lock2_recursive_reenter(mutex) == 0;
  if (!lock2_mutex_trylock(&mutex->mutex)) return false;
  lock2_recursive_set_owner(mutex, lock2_thread_self());
  return true;
}

/* As lock2_recursive_lock, and may return ETIMEDOUT or EINVAL (see deadline.h). */
LOCK2_INLINE int lock2_recursive_lock_until(lock2_recursive_t *mutex, lock2_clock_t clock,
                                            const struct timespec *deadline) LOCK2_UNCHECKED {
  if (lock2_recursive_held(mutex)) return lock2_recursive_reenter(mutex);
  const int error = lock2_mutex_lock_until(&mutex->mutex, clock, deadline);
  if (error == 0) lock2_recursive_set_owner(mutex, lock2_thread_self());
  return error;
}

/* Undoes one lock. Returns 0, or EPERM and changes nothing if the calling thread does not hold it. */
LOCK2_FAST int lock2_recursive_unlock(lock2_recursive_t *mutex) LOCK2_UNCHECKED {
  if (LOCK2_UNLIKELY(!lock2_recursive_held(mutex))) return EPERM;
  if (mutex->reentries != 0) {
    mutex->reentries--;
    return 0;
  }
  lock2_recursive_set_owner(mutex, 0);
  lock2_mutex_unlock(&mutex->mutex);
  return 0;
}

LOCK2_END_C

#endif
