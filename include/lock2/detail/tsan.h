/* The annotations at every lock and unlock, for ThreadSanitizer and for LOCK2_CHECKED (see checked.h). They sit in the
 * inline wrappers, so they follow the user's build and not the library's. Define LOCK2_NO_TSAN_ANNOTATIONS to have the
 * sanitizer check lock2's own memory orders instead.
 *
 * From BEFORE to AFTER the sanitizer sees nothing, and learns only what the call means: that an unlock happens before
 * the next lock, though not a read unlock before a read lock. tsan_order.h tells it who holds what. */
#ifndef LOCK2_DETAIL_TSAN_H
#define LOCK2_DETAIL_TSAN_H

#include <lock2/detail/key.h>
#include <lock2/detail/note.h>
#include <lock2/waiter.h>

#if defined(LOCK2_THREAD_SANITIZER) && !defined(LOCK2_NO_TSAN_ANNOTATIONS)
#define LOCK2_SANITIZED
#endif

#if defined(LOCK2_SANITIZED) || defined(LOCK2_CHECKED)
#define LOCK2_TSAN_ANNOTATIONS
#include <lock2/detail/checked.h>

#define LOCK2_TSAN_READ LOCK2_HOW_READ
#define LOCK2_TSAN_UPGRADABLE (LOCK2_HOW_READ | LOCK2_HOW_UPGRADABLE)
#define LOCK2_TSAN_UPGRADE LOCK2_HOW_UPGRADE
#define LOCK2_TSAN_TRY LOCK2_HOW_TRY
#define LOCK2_TSAN_BY(waiter) ((waiter) == LOCK2_NULL ? 0 : LOCK2_HOW_FIBER)

#define LOCK2_TSAN_BEFORE_LOCK(lock, how) lock2_before_lock(lock, (how) | LOCK2_HOW_OF(lock))
#define LOCK2_TSAN_AFTER_LOCK(lock, how, acquired) lock2_after_lock(lock, (how) | LOCK2_HOW_OF(lock), acquired)
#define LOCK2_TSAN_BEFORE_UNLOCK(lock, how) lock2_before_unlock(lock, (how) | LOCK2_HOW_OF(lock))
#define LOCK2_TSAN_AFTER_UNLOCK(lock, how) LOCK2_TSAN_END_IGNORE(lock)
#define LOCK2_TSAN_KEEP_READ(lock) \
  LOCK2_IF_CHECKED(lock2_checked_tell(LOCK2_CHECKED_KEEPS_READ, lock, LOCK2_HOW_READ | LOCK2_HOW_RWLOCK))
#else
#define LOCK2_TSAN_BEFORE_LOCK(lock, how) lock2_note_unchecked()
#define LOCK2_TSAN_AFTER_LOCK(lock, how, acquired) (void)0
#define LOCK2_TSAN_BEFORE_UNLOCK(lock, how) lock2_note_unchecked()
#define LOCK2_TSAN_AFTER_UNLOCK(lock, how) (void)0
#define LOCK2_TSAN_KEEP_READ(lock) (void)0
#endif

#ifdef LOCK2_SANITIZED
#include <lock2/detail/tsan_order.h>

#define LOCK2_TSAN_BEGIN_IGNORE(object) __tsan_mutex_pre_signal(object, 0)
#define LOCK2_TSAN_END_IGNORE(object) __tsan_mutex_post_signal(object, 0)

/* Replaces `waiter`, for the rest of the block, by one whose suspend function the sanitizer does see. */
#define LOCK2_TSAN_DIVERT(waiter)                                                                  \
  const lock2_waiter_t lock2_diverted = {lock2_tsan_suspend, lock2_tsan_resume, (void *)(waiter)}; \
  (waiter) = (waiter) == LOCK2_NULL ? LOCK2_NULL : &lock2_diverted

LOCK2_BEGIN_C

LOCK2_HELPER void *lock2_tsan_readers_of(void *lock) { return (char *)lock + 1; }

/* The sanitizer sees this load, and so reports a lock that is used while another thread frees or overwrites it. */
LOCK2_HELPER void lock2_tsan_touch(void *lock) {
  (void)lock2_atomic_load_u32_explicit((uint32_t *)lock, LOCK2_RELAXED);
}

LOCK2_HELPER unsigned lock2_tsan_flags(unsigned how) {
  return ((how & LOCK2_HOW_READ) != 0 ? __tsan_mutex_read_lock : 0) |
         ((how & LOCK2_HOW_TRY) != 0 ? __tsan_mutex_try_lock : 0);
}

LOCK2_HELPER void lock2_tsan_ask(void *lock, unsigned how) {
  if ((how & (LOCK2_HOW_TRY | LOCK2_HOW_FIBER)) == 0) lock2_order_check(lock, lock2_tsan_flags(how));
}

LOCK2_HELPER void lock2_tsan_after_lock(void *lock, unsigned how, bool acquired) {
  if (acquired && (how & LOCK2_HOW_FIBER) == 0) lock2_order_hold(lock, lock2_tsan_flags(how));
  LOCK2_TSAN_END_IGNORE(lock);
  if (!acquired) return;
  __tsan_acquire(lock);
  if ((how & LOCK2_TSAN_READ) == 0) __tsan_acquire(lock2_tsan_readers_of(lock));
}

LOCK2_HELPER void lock2_tsan_before_unlock(void *lock, unsigned how) {
  lock2_tsan_touch(lock);
  __tsan_release((how & LOCK2_TSAN_READ) == 0 ? lock : lock2_tsan_readers_of(lock));
  LOCK2_TSAN_BEGIN_IGNORE(lock);
  lock2_order_release(lock);
}

LOCK2_HELPER bool lock2_tsan_suspend(void *context, lock2_clock_t clock, const struct timespec *deadline) {
  const lock2_waiter_t *waiter = (const lock2_waiter_t *)context;
  __tsan_mutex_pre_divert(context, 0);
  const bool resumed = waiter->suspend(waiter->context, clock, deadline);
  __tsan_mutex_post_divert(context, 0);
  return resumed;
}

LOCK2_HELPER void lock2_tsan_resume(void *context) {
  const lock2_waiter_t *waiter = (const lock2_waiter_t *)context;
  waiter->resume(waiter->context);
}

LOCK2_END_C

#else
#define LOCK2_TSAN_BEGIN_IGNORE(object) (void)0
#define LOCK2_TSAN_END_IGNORE(object) (void)0
#define LOCK2_TSAN_DIVERT(waiter) (void)0
#endif

#ifdef LOCK2_TSAN_ANNOTATIONS

#ifdef LOCK2_SANITIZED
#define LOCK2_IF_SANITIZED(call) call
#else
#define LOCK2_IF_SANITIZED(call) (void)0
#endif

#ifdef LOCK2_CHECKED
#define LOCK2_IF_CHECKED(call) call
#else
#define LOCK2_IF_CHECKED(call) lock2_note_unchecked()
#endif

LOCK2_BEGIN_C

/* The checked steps come where the sanitizer sees nothing. */
LOCK2_HELPER void lock2_before_lock(void *lock, unsigned how) {
  LOCK2_IF_SANITIZED(lock2_tsan_touch(lock));
  LOCK2_TSAN_BEGIN_IGNORE(lock);
  if (lock2_is_new(lock, how)) {
    LOCK2_IF_SANITIZED(lock2_order_forget(lock));
    LOCK2_IF_CHECKED(lock2_checked_tell(LOCK2_CHECKED_NEW, lock, how));
    lock2_mark_as_used(lock, how);
  }
  LOCK2_IF_SANITIZED(lock2_tsan_ask(lock, how));
  LOCK2_IF_CHECKED(lock2_checked_tell(LOCK2_CHECKED_ASKS, lock, how));
}

LOCK2_HELPER void lock2_after_lock(void *lock, unsigned how, bool acquired) {
  LOCK2_IF_CHECKED(lock2_checked_after_lock(lock, how, acquired));
  LOCK2_IF_SANITIZED(lock2_tsan_after_lock(lock, how, acquired));
}

LOCK2_HELPER void lock2_before_unlock(void *lock, unsigned how) {
  LOCK2_IF_SANITIZED(lock2_tsan_before_unlock(lock, how));
  LOCK2_IF_CHECKED(lock2_checked_before_unlock(lock, how));
}

LOCK2_END_C

#endif

#endif
