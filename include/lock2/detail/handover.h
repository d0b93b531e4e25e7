/* ThreadSanitizer annotations for objects that order threads without being held, such as a semaphore. As in tsan.h, the
 * sanitizer sees nothing from BEFORE to AFTER. Not part of the API. */
#ifndef LOCK2_DETAIL_HANDOVER_H
#define LOCK2_DETAIL_HANDOVER_H

#include <lock2/detail/tsan.h>

#if defined(LOCK2_THREAD_SANITIZER) && !defined(LOCK2_NO_TSAN_ANNOTATIONS)
#define LOCK2_TSAN_RELEASE(object) __tsan_release(object)
#define LOCK2_TSAN_ACQUIRE(object, condition) ((condition) ? __tsan_acquire(object) : (void)0)
#else
#define LOCK2_TSAN_RELEASE(object) (void)0
#define LOCK2_TSAN_ACQUIRE(object, condition) (void)0
#endif

#define LOCK2_TSAN_BEFORE_GIVE(object) (LOCK2_TSAN_RELEASE(object), LOCK2_TSAN_BEGIN_IGNORE(object))
#define LOCK2_TSAN_AFTER_GIVE(object) LOCK2_TSAN_END_IGNORE(object)
#define LOCK2_TSAN_BEFORE_TAKE(object) LOCK2_TSAN_BEGIN_IGNORE(object)
#define LOCK2_TSAN_AFTER_TAKE(object, taken) (LOCK2_TSAN_END_IGNORE(object), LOCK2_TSAN_ACQUIRE(object, taken))

#endif
