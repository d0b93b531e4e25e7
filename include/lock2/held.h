/* Assertions that the caller holds a lock, which Clang's thread-safety analysis then believes. Each aborts with a
 * message if nobody holds the lock, or, in a build with LOCK2_CHECKED, if the calling thread does not. NDEBUG does not
 * turn them off. */
#ifndef LOCK2_HELD_H
#define LOCK2_HELD_H

#include <lock2/mutex.h>
#include <lock2/rwlock.h>

#define LOCK2_ASSERTS(...) LOCK2_TSA(assert_capability(__VA_ARGS__))
#define LOCK2_ASSERTS_SHARED(...) LOCK2_TSA(assert_shared_capability(__VA_ARGS__))

LOCK2_BEGIN_C

LOCK2_API bool lock2_rwlock_is_held_slow(const lock2_rwlock_t *rwlock);

/* False only if the calling thread surely has no such hold. Not part of the API. */
LOCK2_HELPER bool lock2_may_hold(const void *lock, bool shared) {
#ifdef LOCK2_CHECKED
  return lock2_checked_may_hold(lock, 0) || (shared && lock2_checked_may_hold(lock, LOCK2_HOW_READ));
#else
  (void)lock, (void)shared;
  return true;
#endif
}

LOCK2_INLINE void lock2_mutex_assert_held(const lock2_mutex_t *mutex) LOCK2_ASSERTS(mutex) {
  if (!lock2_key_is_held(&mutex->key)) lock2_fatal("assert_held: nobody holds the mutex");
  if (!lock2_may_hold(mutex, false)) lock2_fatal("assert_held: another thread holds the mutex");
}

/* The write lock. */
LOCK2_INLINE void lock2_rwlock_assert_held(const lock2_rwlock_t *rwlock) LOCK2_ASSERTS(rwlock) {
  if (!lock2_rwlock_is_written(rwlock)) lock2_fatal("assert_held: the rwlock has no writer");
  if (!lock2_may_hold(rwlock, false)) lock2_fatal("assert_held: another thread is the rwlock's writer");
}

/* A read lock, or the write lock. */
LOCK2_INLINE void lock2_rwlock_assert_read_held(const lock2_rwlock_t *rwlock) LOCK2_ASSERTS_SHARED(rwlock) {
  if (!lock2_rwlock_is_held_slow(rwlock)) lock2_fatal("assert_held: nobody holds the rwlock");
  if (!lock2_may_hold(rwlock, true)) lock2_fatal("assert_held: only other threads hold the rwlock");
}

LOCK2_END_C

#endif
