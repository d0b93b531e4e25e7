/* ThreadSanitizer annotations. They sit in the inline wrappers, so they follow the user's build and not the
 * library's. Define LOCK2_NO_TSAN_ANNOTATIONS to have the sanitizer check lock2's own memory orders instead.
 *
 * From BEFORE to AFTER the sanitizer sees nothing, and learns only what the call means: that an unlock happens before
 * the next lock, though not a read unlock before a read lock. tsan_order.h tells it who holds what. */
#ifndef LOCK2_DETAIL_TSAN_H
#define LOCK2_DETAIL_TSAN_H

#include <lock2/detail/word.h>
#include <lock2/waiter.h>

#ifndef LOCK2_NO_TSAN_ANNOTATIONS
#if defined(__SANITIZE_THREAD__)
#define LOCK2_TSAN_ANNOTATIONS
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define LOCK2_TSAN_ANNOTATIONS
#endif
#endif
#endif

#ifdef LOCK2_TSAN_ANNOTATIONS
#include <lock2/detail/tsan_order.h>

/* `how` combines these. The last marks a lock that a fiber takes: no thread holds it. */
#define LOCK2_TSAN_READ __tsan_mutex_read_lock
#define LOCK2_TSAN_TRY __tsan_mutex_try_lock
#define LOCK2_TSAN_FIBER (1U << 31)
#define LOCK2_TSAN_BY(waiter) ((waiter) == LOCK2_NULL ? 0 : LOCK2_TSAN_FIBER)

#define LOCK2_TSAN_BEGIN_IGNORE(object) __tsan_mutex_pre_signal(object, 0)
#define LOCK2_TSAN_END_IGNORE(object) __tsan_mutex_post_signal(object, 0)

/* A monitor is the one lock with nothing after its first word. */
#define LOCK2_TSAN_BEFORE_LOCK(lock, how) lock2_tsan_before_lock(lock, how, sizeof *(lock) == sizeof(lock2_word_t))
#define LOCK2_TSAN_AFTER_LOCK(lock, how, acquired) lock2_tsan_after_lock(lock, how, acquired)
#define LOCK2_TSAN_BEFORE_UNLOCK(lock, how) lock2_tsan_before_unlock(lock, how)
#define LOCK2_TSAN_AFTER_UNLOCK(lock, how) LOCK2_TSAN_END_IGNORE(lock)

/* Replaces `waiter`, for the rest of the block, by one whose suspend function the sanitizer does see. */
#define LOCK2_TSAN_DIVERT(waiter)                                                                  \
  const lock2_waiter_t lock2_diverted = {lock2_tsan_suspend, lock2_tsan_resume, (void *)(waiter)}; \
  (waiter) = (waiter) == LOCK2_NULL ? LOCK2_NULL : &lock2_diverted

LOCK2_BEGIN_C

LOCK2_HELPER void *lock2_tsan_readers_of(void *lock) { return (char *)lock + sizeof(uint32_t); }

/* The sanitizer sees this load, and so reports a lock that is used while another thread frees or overwrites it. */
LOCK2_HELPER uint64_t lock2_tsan_touch(void *lock) {
  return lock2_atomic_load_u64_explicit((uint64_t *)lock, LOCK2_RELAXED);
}

/* There is no init or destroy call, so a new lock at an old address is told by its zeros. A monitor loses those when
 * it is first entered. The others get a fork epoch, which means nothing while their lines are empty. */
LOCK2_HELPER void lock2_tsan_before_lock(void *lock, unsigned how, bool is_monitor) {
  const uint32_t some_epoch = 1U << 31;
  uint32_t *flags = &((lock2_word_t *)lock)->flags;
  const uint64_t word = lock2_tsan_touch(lock);
  LOCK2_TSAN_BEGIN_IGNORE(lock);
  if (is_monitor ? word == 0 : lock2_atomic_load_u32(flags) == 0) {
    lock2_order_forget(lock);
    if (!is_monitor) (void)lock2_atomic_cas_u32(flags, 0, some_epoch);
  }
  if ((how & (LOCK2_TSAN_TRY | LOCK2_TSAN_FIBER)) == 0) lock2_order_check(lock, how);
}

LOCK2_HELPER void lock2_tsan_after_lock(void *lock, unsigned how, bool acquired) {
  if (acquired && (how & LOCK2_TSAN_FIBER) == 0) lock2_order_hold(lock, how);
  LOCK2_TSAN_END_IGNORE(lock);
  if (!acquired) return;
  __tsan_acquire(lock);
  if ((how & LOCK2_TSAN_READ) == 0) __tsan_acquire(lock2_tsan_readers_of(lock));
}

LOCK2_HELPER void lock2_tsan_before_unlock(void *lock, unsigned how) {
  (void)lock2_tsan_touch(lock);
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
#define LOCK2_TSAN_BEFORE_LOCK(lock, how) (void)0
#define LOCK2_TSAN_AFTER_LOCK(lock, how, acquired) (void)0
#define LOCK2_TSAN_BEFORE_UNLOCK(lock, how) (void)0
#define LOCK2_TSAN_AFTER_UNLOCK(lock, how) (void)0
#define LOCK2_TSAN_DIVERT(waiter) (void)0
#endif

#endif
