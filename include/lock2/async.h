/* Waiting for a mutex or a semaphore with no stack and no timer, as a coroutine or a callback does. The wait shares the
 * lock with threads. It does not survive fork. */
#ifndef LOCK2_ASYNC_H
#define LOCK2_ASYNC_H

#include <lock2/detail/request.h>
#include <lock2/semaphore.h>

LOCK2_BEGIN_C

/* Serves one wait at a time, and must stay where it is until that is over. */
typedef struct lock2_async {
  lock2_request_t request;
  void (*notify)(void *context);
  void *context;
  lock2_mutex_t *mutex; /* One of these two is null. */
  lock2_semaphore_t *semaphore;
} lock2_async_t;

/* The out-of-line halves of the calls below. */
LOCK2_API int lock2_async_step_slow(lock2_async_t *async, bool is_first);
LOCK2_API void lock2_async_expire_slow(lock2_async_t *async);
LOCK2_API void lock2_async_cancel_slow(lock2_async_t *async);

/* Not part of the API. After EINPROGRESS, `async` may be another thread's already. */
LOCK2_HELPER int lock2_async_step(lock2_async_t *async, bool is_first) {
  LOCK2_TSAN_BEFORE_GIVE(async);
  const int result = lock2_async_step_slow(async, is_first);
  LOCK2_TSAN_AFTER_GIVE(async);
  if (result != 0) return result;
#ifdef LOCK2_TSAN_ANNOTATIONS
  LOCK2_TSAN_ACQUIRE(async->semaphore, async->semaphore != LOCK2_NULL);
  if (async->mutex == LOCK2_NULL) return 0;
  LOCK2_TSAN_BEFORE_LOCK(async->mutex, LOCK2_TSAN_TRY | LOCK2_TSAN_BY(async));
  LOCK2_TSAN_AFTER_LOCK(async->mutex, LOCK2_TSAN_TRY | LOCK2_TSAN_BY(async), true);
#endif
  return 0;
}

/* Readies `async` for one wait. `notify` is called once for each EINPROGRESS, on any thread, perhaps inside an unlock
 * and perhaps before the EINPROGRESS has been returned. It must only arrange for a later lock2_async_continue. */
LOCK2_INLINE void lock2_async_init(lock2_async_t *async, void (*notify)(void *context), void *context) {
  async->request.futex = 0;
  async->notify = notify;
  async->context = context;
  async->mutex = LOCK2_NULL;
  async->semaphore = LOCK2_NULL;
}

/* Returns 0 holding the mutex, ETIMEDOUT after lock2_async_expire, or EINPROGRESS. */
LOCK2_INLINE int lock2_async_lock(lock2_async_t *async, lock2_mutex_t *mutex) {
  lock2_note_unchecked();
  async->mutex = mutex;
  return lock2_async_step(async, true);
}

/* The same for a semaphore's permit. */
LOCK2_INLINE int lock2_async_acquire(lock2_async_t *async, lock2_semaphore_t *semaphore) {
  async->semaphore = semaphore;
  return lock2_async_step(async, true);
}

/* Call it once after each notification. It returns as the call that began the wait does. */
LOCK2_INLINE int lock2_async_continue(lock2_async_t *async) {
  LOCK2_TSAN_ACQUIRE(async, true);
  return lock2_async_step(async, false);
}

/* Times the wait out: the next call on it returns 0 or ETIMEDOUT. If a notification is still due, it is made now. Any
 * thread may call this, at any time after lock2_async_init while `async` exists. */
LOCK2_INLINE void lock2_async_expire(lock2_async_t *async) {
  LOCK2_TSAN_BEGIN_IGNORE(async);
  lock2_async_expire_slow(async);
  LOCK2_TSAN_END_IGNORE(async);
}

/* Ends a wait that has returned EINPROGRESS, without the lock. Call it instead of lock2_async_continue. It cannot stop
 * a notification that has begun, so if another thread may be unlocking, first call lock2_async_expire and wait until
 * `notify` has returned. */
LOCK2_INLINE void lock2_async_cancel(lock2_async_t *async) {
  LOCK2_TSAN_BEGIN_IGNORE(async);
  lock2_async_cancel_slow(async);
  LOCK2_TSAN_END_IGNORE(async);
}

LOCK2_END_C

#endif
