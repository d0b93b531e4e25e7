/* What the fast paths need to know about the calling thread. Not part of the API. */
#ifndef LOCK2_DETAIL_THREAD_H
#define LOCK2_DETAIL_THREAD_H

#include <lock2/detail/base.h>

#if defined(__GLIBC__) && !defined(LOCK2_ATOMIC_SEAM)
#if __GLIBC_PREREQ(2, 32)
#include <sys/single_threaded.h>
#define LOCK2_SINGLE_THREADED() (__libc_single_threaded != 0)
#endif
#endif
#ifndef LOCK2_SINGLE_THREADED
#define LOCK2_SINGLE_THREADED() false
#endif

LOCK2_BEGIN_C

LOCK2_API uintptr_t lock2_thread_self_slow(void);

/* Non-zero, unique among live threads, the same in every copy of the library, and kept across fork.
 * The reads are volatile because a fiber can change threads between two of them. */
LOCK2_ATOMIC_INLINE uintptr_t lock2_thread_self(void) {
#if defined(__linux__) && defined(__x86_64__) && !defined(LOCK2_ATOMIC_SEAM)
  uintptr_t self = 0;
  __asm__ volatile("mov {%%fs:0, %0|%0, fs:0}" : "=r"(self));
  return self;
#elif defined(__linux__) && defined(__aarch64__) && !defined(LOCK2_ATOMIC_SEAM)
  uintptr_t self = 0;
  __asm__ volatile("mrs %0, tpidr_el0" : "=r"(self));
  return self;
#elif defined(_WIN64) && defined(__x86_64__) && !defined(__arm64ec__) && !defined(LOCK2_ATOMIC_SEAM)
  uintptr_t self = 0; /* The thread environment block, as lock2_thread_self_slow returns it to MSVC. */
  __asm__ volatile("mov {%%gs:0x30, %0|%0, gs:0x30}" : "=r"(self));
  return self;
#else
  return lock2_thread_self_slow();
#endif
}

LOCK2_END_C

#endif
