/* The reader/writer lock. Zeroed memory is an unlocked one, and it needs no destroy call. Neither readers nor
 * writers starve, so a thread that takes a second read lock can deadlock with a waiting writer. Any thread may
 * undo a lock. While writes are rare, readers write only to memory of their own. */
#ifndef LOCK2_RWLOCK_H
#define LOCK2_RWLOCK_H

#include <lock2/deadline.h>
#include <lock2/detail/tsan.h>
#include <lock2/detail/word.h>

LOCK2_BEGIN_C

typedef struct LOCK2_CAPABILITY("rwlock") lock2_rwlock {
  lock2_word_t word;
  void *waitm[2];
  void *slots;
} lock2_rwlock_t;

#define LOCK2_RWLOCK_INIT \
  { {0, 0}, {LOCK2_NULL, LOCK2_NULL}, LOCK2_NULL }

/* Read locks held at once, beyond which a deadline form returns EAGAIN and lock2_rwlock_rdlock aborts. */
#define LOCK2_RWLOCK_MAX_READERS 16000000U

#define LOCK2_KEY_BIASED 0x08U
#define LOCK2_KEY_OVERLAPS 0xf0U
#define LOCK2_KEY_READER 0x100U

/* The out-of-line halves of the calls below. */
LOCK2_API void lock2_rwlock_rdlock_slow(lock2_rwlock_t *rwlock);
LOCK2_API bool lock2_rwlock_tryrdlock_slow(lock2_rwlock_t *rwlock);
LOCK2_API int lock2_rwlock_rdlock_until_slow(lock2_rwlock_t *rwlock, lock2_clock_t clock,
                                             const struct timespec *deadline);
LOCK2_API void lock2_rwlock_rdunlock_slow(lock2_rwlock_t *rwlock);
LOCK2_API bool lock2_rwlock_trywrlock_slow(lock2_rwlock_t *rwlock);
LOCK2_API int lock2_rwlock_wrlock_until_slow(lock2_rwlock_t *rwlock, lock2_clock_t clock,
                                             const struct timespec *deadline);
LOCK2_API void lock2_rwlock_wrunlock_slow(lock2_rwlock_t *rwlock);

/* These load before they try, because a failed CAS would take the line away from every other reader. */
LOCK2_HELPER bool lock2_rwlock_rdlock_fast(lock2_rwlock_t *rwlock) {
  const uint32_t key = lock2_atomic_load_u32_explicit(&rwlock->word.key, LOCK2_RELAXED);
  return (key & ~LOCK2_KEY_OVERLAPS) == 0 && lock2_word_move(&rwlock->word, key, key + LOCK2_KEY_READER, LOCK2_ACQUIRE);
}

LOCK2_HELPER bool lock2_rwlock_rdunlock_fast(lock2_rwlock_t *rwlock) {
  const uint32_t key = lock2_atomic_load_u32_explicit(&rwlock->word.key, LOCK2_RELAXED);
  return (key & ~LOCK2_KEY_OVERLAPS) == LOCK2_KEY_READER && lock2_word_is_quiet(&rwlock->word) &&
         lock2_word_move(&rwlock->word, key, key - LOCK2_KEY_READER, LOCK2_RELEASE);
}

LOCK2_HELPER bool lock2_rwlock_wrlock_fast(lock2_rwlock_t *rwlock) {
  return lock2_word_move(&rwlock->word, LOCK2_KEY_FREE, LOCK2_KEY_LOCKED, LOCK2_ACQUIRE);
}

/* Waits until it holds a read lock. */
LOCK2_INLINE void lock2_rwlock_rdlock(lock2_rwlock_t *rwlock) LOCK2_ACQUIRES_SHARED(rwlock) {
  LOCK2_TSAN_BEFORE_LOCK(rwlock, LOCK2_TSAN_READ);
  if (!lock2_rwlock_rdlock_fast(rwlock)) lock2_rwlock_rdlock_slow(rwlock);
  LOCK2_TSAN_AFTER_LOCK(rwlock, LOCK2_TSAN_READ, true);
}

/* Takes a read lock unless a writer holds the lock or waits for its readers, and returns whether it did. */
LOCK2_INLINE bool lock2_rwlock_tryrdlock(lock2_rwlock_t *rwlock) LOCK2_TRY_ACQUIRES_SHARED(true, rwlock) {
  LOCK2_TSAN_BEFORE_LOCK(rwlock, LOCK2_TSAN_READ | LOCK2_TSAN_TRY);
  const bool acquired = lock2_rwlock_rdlock_fast(rwlock) || lock2_rwlock_tryrdlock_slow(rwlock);
  LOCK2_TSAN_AFTER_LOCK(rwlock, LOCK2_TSAN_READ | LOCK2_TSAN_TRY, acquired);
  return acquired;
}

/* Returns 0 holding a read lock, or ETIMEDOUT, EINVAL (see deadline.h) or EAGAIN without it. */
LOCK2_INLINE int lock2_rwlock_rdlock_until(lock2_rwlock_t *rwlock, lock2_clock_t clock, const struct timespec *deadline)
    LOCK2_TRY_ACQUIRES_SHARED(0, rwlock) {
  LOCK2_TSAN_BEFORE_LOCK(rwlock, LOCK2_TSAN_READ | LOCK2_TSAN_TRY);
  const int error = lock2_rwlock_rdlock_fast(rwlock) ? 0 : lock2_rwlock_rdlock_until_slow(rwlock, clock, deadline);
  LOCK2_TSAN_AFTER_LOCK(rwlock, LOCK2_TSAN_READ | LOCK2_TSAN_TRY, error == 0);
  return error;
}

/* Releases one read lock. Unless NDEBUG is defined, a lock that plainly has no reader aborts with a message. */
LOCK2_INLINE void lock2_rwlock_rdunlock(lock2_rwlock_t *rwlock) LOCK2_RELEASES_SHARED(rwlock) {
  LOCK2_TSAN_BEFORE_UNLOCK(rwlock, LOCK2_TSAN_READ);
  lock2_word_check(&rwlock->word, LOCK2_KEY_BIASED | ~(LOCK2_KEY_READER - 1), "read unlock of a rwlock with no reader");
  if (!lock2_rwlock_rdunlock_fast(rwlock)) lock2_rwlock_rdunlock_slow(rwlock);
  LOCK2_TSAN_AFTER_UNLOCK(rwlock, LOCK2_TSAN_READ);
}

/* Waits until it holds the write lock. */
LOCK2_INLINE void lock2_rwlock_wrlock(lock2_rwlock_t *rwlock) LOCK2_ACQUIRES(rwlock) {
  LOCK2_TSAN_BEFORE_LOCK(rwlock, 0);
  if (LOCK2_UNLIKELY(!lock2_rwlock_wrlock_fast(rwlock))) {
    (void)lock2_rwlock_wrlock_until_slow(rwlock, LOCK2_CLOCK_MONOTONIC, LOCK2_NULL);
  }
  LOCK2_TSAN_AFTER_LOCK(rwlock, 0, true);
}

/* Takes the write lock if nobody holds the lock or is taking it, and returns whether it did. */
LOCK2_INLINE bool lock2_rwlock_trywrlock(lock2_rwlock_t *rwlock) LOCK2_TRY_ACQUIRES(true, rwlock) {
  LOCK2_TSAN_BEFORE_LOCK(rwlock, LOCK2_TSAN_TRY);
  const bool acquired = lock2_rwlock_wrlock_fast(rwlock) || lock2_rwlock_trywrlock_slow(rwlock);
  LOCK2_TSAN_AFTER_LOCK(rwlock, LOCK2_TSAN_TRY, acquired);
  return acquired;
}

/* Returns 0 holding the write lock, or ETIMEDOUT or EINVAL (see deadline.h) without it. */
LOCK2_INLINE int lock2_rwlock_wrlock_until(lock2_rwlock_t *rwlock, lock2_clock_t clock, const struct timespec *deadline)
    LOCK2_TRY_ACQUIRES(0, rwlock) {
  LOCK2_TSAN_BEFORE_LOCK(rwlock, LOCK2_TSAN_TRY);
  const int error = lock2_rwlock_wrlock_fast(rwlock) ? 0 : lock2_rwlock_wrlock_until_slow(rwlock, clock, deadline);
  LOCK2_TSAN_AFTER_LOCK(rwlock, LOCK2_TSAN_TRY, error == 0);
  return error;
}

/* Releases the write lock. Unless NDEBUG is defined, a lock with no writer aborts with a message. */
LOCK2_INLINE void lock2_rwlock_wrunlock(lock2_rwlock_t *rwlock) LOCK2_RELEASES(rwlock) {
  LOCK2_TSAN_BEFORE_UNLOCK(rwlock, 0);
  lock2_word_check(&rwlock->word, LOCK2_KEY_LOCKED, "write unlock of a rwlock with no writer");
  if (LOCK2_UNLIKELY(!lock2_word_release(&rwlock->word))) lock2_rwlock_wrunlock_slow(rwlock);
  LOCK2_TSAN_AFTER_UNLOCK(rwlock, 0);
}

LOCK2_END_C

#endif
