/* ThreadSanitizer annotations. They sit in the inline wrappers, so they follow the user's build and not the
 * library's. Define LOCK2_NO_TSAN_ANNOTATIONS to have the sanitizer check lock2's own memory orders instead. */
#ifndef LOCK2_DETAIL_TSAN_H
#define LOCK2_DETAIL_TSAN_H

#include <lock2/detail/base.h>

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
#include <sanitizer/tsan_interface.h>
#define LOCK2_TSAN_READ __tsan_mutex_read_lock
#define LOCK2_TSAN_TRY __tsan_mutex_try_lock
#define LOCK2_TSAN_BEFORE_LOCK(lock, how) __tsan_mutex_pre_lock(lock, how)
#define LOCK2_TSAN_AFTER_LOCK(lock, how, acquired) \
  __tsan_mutex_post_lock(lock, (how) | ((acquired) ? 0 : __tsan_mutex_try_lock_failed), 0)
#define LOCK2_TSAN_BEFORE_UNLOCK(lock, how) (void)__tsan_mutex_pre_unlock(lock, how)
#define LOCK2_TSAN_AFTER_UNLOCK(lock, how) __tsan_mutex_post_unlock(lock, how)
#else
#define LOCK2_TSAN_BEFORE_LOCK(lock, how) (void)0
#define LOCK2_TSAN_AFTER_LOCK(lock, how, acquired) (void)0
#define LOCK2_TSAN_BEFORE_UNLOCK(lock, how) (void)0
#define LOCK2_TSAN_AFTER_UNLOCK(lock, how) (void)0
#endif

#endif
