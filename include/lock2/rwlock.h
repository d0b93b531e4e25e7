/* The reader/writer lock. Zeroed memory is an unlocked one, and it needs no destroy call. Readers and writers
 * alternate, and a thread that holds a read lock may take it again while a writer waits. Any thread may undo a lock.
 * While writes are rare, readers seldom write to the lock itself.
 *
 * An upgradable lock is a read lock that one thread holds at a time, beside plain readers. Its holder can make it a
 * write lock with no other writer in between.
 *
 * A try never sleeps. It may spin for up to 100 us so that a thread that has just been woken can go first. */
#ifndef LOCK2_RWLOCK_H
#define LOCK2_RWLOCK_H

#include <lock2/mutex.h>

LOCK2_BEGIN_C

/* lib/rwlock/rwlock.hpp explains the fields. */
typedef struct LOCK2_CAPABILITY("rwlock") lock2_rwlock {
  lock2_mutex_t writers;
  uint64_t readers;
  uint32_t writes;
  uint32_t swept;
  uint32_t drainer;
  uint32_t untracked;
} lock2_rwlock_t;

#define LOCK2_RWLOCK_INIT \
  { LOCK2_MUTEX_INIT, 0, 0, 0, 0, 0 }

/* The out-of-line halves of the calls below. The rest of this block is not part of the API either. */
enum { LOCK2_RWLOCK_READ, LOCK2_RWLOCK_WRITE, LOCK2_RWLOCK_UPGRADABLE, LOCK2_RWLOCK_UPGRADE };
LOCK2_API void lock2_rwlock_rdlock_slow(lock2_rwlock_t *rwlock);
LOCK2_API void lock2_rwlock_wrlock_slow(lock2_rwlock_t *rwlock);
LOCK2_API bool lock2_rwlock_try_slow(lock2_rwlock_t *rwlock, int step);
LOCK2_API int lock2_rwlock_wait_slow(lock2_rwlock_t *rwlock, int step, lock2_clock_t clock,
                                     const struct timespec *deadline);
LOCK2_API bool lock2_rwlock_rdunlock_slow(lock2_rwlock_t *rwlock);
LOCK2_API void lock2_rwlock_wrunlock_slow(lock2_rwlock_t *rwlock);
LOCK2_API void lock2_rwlock_downgrade_slow(lock2_rwlock_t *rwlock, bool upgradable);
LOCK2_API bool lock2_rwlock_is_written(const lock2_rwlock_t *rwlock);
LOCK2_API bool lock2_rwlock_is_upgradable(const lock2_rwlock_t *rwlock);

#define LOCK2_CONVERTS_TO_EXCLUSIVE(...) LOCK2_TSA(release_shared_capability(__VA_ARGS__)) LOCK2_ACQUIRES(__VA_ARGS__)
#define LOCK2_CONVERTS_TO_SHARED(...) LOCK2_TSA(release_capability(__VA_ARGS__)) LOCK2_ACQUIRES_SHARED(__VA_ARGS__)

/* This many read locks may be held at once. Not far beyond it, lock2_rwlock_rdlock_until returns EAGAIN and
 * lock2_rwlock_rdlock aborts. */
#define LOCK2_RWLOCK_MAX_READERS 16000000U

/* Waits until it holds a read lock. */
LOCK2_FAST void lock2_rwlock_rdlock(lock2_rwlock_t *rwlock) LOCK2_ACQUIRES_SHARED(rwlock) {
  LOCK2_TSAN_BEFORE_LOCK(rwlock, LOCK2_TSAN_READ);
  lock2_rwlock_rdlock_slow(rwlock);
  LOCK2_TSAN_AFTER_LOCK(rwlock, LOCK2_TSAN_READ, true);
}

/* Takes a read lock and returns true, unless a writer holds the lock, or another thread is taking the write or
 * upgradable lock. A thread that already has a read lock gets another even then. */
LOCK2_INLINE bool lock2_rwlock_tryrdlock(lock2_rwlock_t *rwlock) LOCK2_TRY_ACQUIRES_SHARED(true, rwlock) {
  LOCK2_TSAN_BEFORE_LOCK(rwlock, LOCK2_TSAN_READ | LOCK2_TSAN_TRY);
  const bool acquired = lock2_rwlock_try_slow(rwlock, LOCK2_RWLOCK_READ);
  LOCK2_TSAN_AFTER_LOCK(rwlock, LOCK2_TSAN_READ | LOCK2_TSAN_TRY, acquired);
  return acquired;
}

/* Returns 0 holding a read lock, or ETIMEDOUT, EINVAL (see deadline.h) or EAGAIN without it. */
LOCK2_INLINE int lock2_rwlock_rdlock_until(lock2_rwlock_t *rwlock, lock2_clock_t clock, const struct timespec *deadline)
    LOCK2_TRY_ACQUIRES_SHARED(0, rwlock) {
  LOCK2_TSAN_BEFORE_LOCK(rwlock, LOCK2_TSAN_READ | (deadline ? LOCK2_TSAN_TRY : 0));
  const int error = lock2_rwlock_wait_slow(rwlock, LOCK2_RWLOCK_READ, clock, deadline);
  LOCK2_TSAN_AFTER_LOCK(rwlock, LOCK2_TSAN_READ | LOCK2_TSAN_TRY, error == 0);
  return error;
}

/* Releases one read lock. Unless NDEBUG is defined, a lock with no reader aborts with a message. */
LOCK2_FAST void lock2_rwlock_rdunlock(lock2_rwlock_t *rwlock) LOCK2_RELEASES_SHARED(rwlock) {
  LOCK2_TSAN_BEFORE_UNLOCK(rwlock, LOCK2_TSAN_READ);
  const bool had_reader = lock2_rwlock_rdunlock_slow(rwlock);
  LOCK2_CHECK(had_reader, "read unlock of a rwlock with no reader");
  LOCK2_TSAN_AFTER_UNLOCK(rwlock, LOCK2_TSAN_READ);
}

/* Returns 0 holding the write lock, or ETIMEDOUT or EINVAL (see deadline.h) without it. */
LOCK2_INLINE int lock2_rwlock_wrlock_until(lock2_rwlock_t *rwlock, lock2_clock_t clock, const struct timespec *deadline)
    LOCK2_TRY_ACQUIRES(0, rwlock) {
  LOCK2_TSAN_BEFORE_LOCK(rwlock, deadline ? LOCK2_TSAN_TRY : 0);
  const int error = lock2_rwlock_wait_slow(rwlock, LOCK2_RWLOCK_WRITE, clock, deadline);
  LOCK2_TSAN_AFTER_LOCK(rwlock, deadline ? LOCK2_TSAN_TRY : 0, error == 0);
  return error;
}

/* Waits until it holds the write lock. */
LOCK2_FAST void lock2_rwlock_wrlock(lock2_rwlock_t *rwlock) LOCK2_ACQUIRES(rwlock) {
  LOCK2_TSAN_BEFORE_LOCK(rwlock, 0);
  lock2_rwlock_wrlock_slow(rwlock);
  LOCK2_TSAN_AFTER_LOCK(rwlock, 0, true);
}

/* Takes the write lock if nobody holds the lock or is taking it, and returns whether it did. */
LOCK2_INLINE bool lock2_rwlock_trywrlock(lock2_rwlock_t *rwlock) LOCK2_TRY_ACQUIRES(true, rwlock) {
  LOCK2_TSAN_BEFORE_LOCK(rwlock, LOCK2_TSAN_TRY);
  const bool acquired = lock2_rwlock_try_slow(rwlock, LOCK2_RWLOCK_WRITE);
  LOCK2_TSAN_AFTER_LOCK(rwlock, LOCK2_TSAN_TRY, acquired);
  return acquired;
}

/* Releases the write lock. Unless NDEBUG is defined, a lock with no writer aborts with a message. */
LOCK2_FAST void lock2_rwlock_wrunlock(lock2_rwlock_t *rwlock) LOCK2_RELEASES(rwlock) {
  LOCK2_TSAN_BEFORE_UNLOCK(rwlock, 0);
  LOCK2_CHECK(lock2_rwlock_is_written(rwlock), "write unlock of a rwlock with no writer");
  lock2_rwlock_wrunlock_slow(rwlock);
  LOCK2_TSAN_AFTER_UNLOCK(rwlock, 0);
}

/* Returns 0 holding the upgradable lock, or ETIMEDOUT or EINVAL (see deadline.h) without it. */
LOCK2_INLINE int lock2_rwlock_uplock_until(lock2_rwlock_t *rwlock, lock2_clock_t clock, const struct timespec *deadline)
    LOCK2_TRY_ACQUIRES_SHARED(0, rwlock) {
  LOCK2_TSAN_BEFORE_LOCK(rwlock, LOCK2_TSAN_UPGRADABLE | (deadline ? LOCK2_TSAN_TRY : 0));
  const int error = lock2_rwlock_wait_slow(rwlock, LOCK2_RWLOCK_UPGRADABLE, clock, deadline);
  LOCK2_TSAN_AFTER_LOCK(rwlock, LOCK2_TSAN_UPGRADABLE | LOCK2_TSAN_TRY, error == 0);
  return error;
}

/* Waits until it holds the upgradable lock. */
LOCK2_INLINE void lock2_rwlock_uplock(lock2_rwlock_t *rwlock) LOCK2_ACQUIRES_SHARED(rwlock) {
  (void)lock2_rwlock_uplock_until(rwlock, LOCK2_CLOCK_MONOTONIC, LOCK2_NULL);
}

/* Takes the upgradable lock if nobody holds or is taking it or the write lock, and returns whether it did. */
LOCK2_INLINE bool lock2_rwlock_tryuplock(lock2_rwlock_t *rwlock) LOCK2_TRY_ACQUIRES_SHARED(true, rwlock) {
  LOCK2_TSAN_BEFORE_LOCK(rwlock, LOCK2_TSAN_UPGRADABLE | LOCK2_TSAN_TRY);
  const bool acquired = lock2_rwlock_try_slow(rwlock, LOCK2_RWLOCK_UPGRADABLE);
  LOCK2_TSAN_AFTER_LOCK(rwlock, LOCK2_TSAN_UPGRADABLE | LOCK2_TSAN_TRY, acquired);
  return acquired;
}

/* Makes the upgradable lock, which the caller holds, a plain read lock. */
LOCK2_INLINE void lock2_rwlock_downgrade_upgradable(lock2_rwlock_t *rwlock) LOCK2_REQUIRES_SHARED(rwlock) {
  LOCK2_TSAN_BEGIN_IGNORE(rwlock);
  LOCK2_CHECK(lock2_rwlock_is_upgradable(rwlock), "use of an upgradable lock that nobody holds");
  LOCK2_TSAN_KEEP_READ(rwlock);
  lock2_rwlock_downgrade_slow(rwlock, false);
  LOCK2_TSAN_END_IGNORE(rwlock);
}

/* Releases the upgradable lock. */
LOCK2_INLINE void lock2_rwlock_upunlock(lock2_rwlock_t *rwlock) LOCK2_RELEASES_SHARED(rwlock) {
  LOCK2_TSAN_BEGIN_IGNORE(rwlock);
  LOCK2_CHECK(lock2_rwlock_is_upgradable(rwlock), "use of an upgradable lock that nobody holds");
  LOCK2_TSAN_KEEP_READ(rwlock);
  LOCK2_TSAN_END_IGNORE(rwlock);
  LOCK2_TSAN_BEFORE_UNLOCK(rwlock, LOCK2_TSAN_READ);
  lock2_rwlock_wrunlock_slow(rwlock);
  LOCK2_TSAN_AFTER_UNLOCK(rwlock, LOCK2_TSAN_READ);
}

/* Makes the upgradable lock, which the caller holds, a write lock once the other readers have left. The caller must
 * hold no plain read lock on it. Returns 0, or ETIMEDOUT or EINVAL (see deadline.h) with the upgradable lock. */
LOCK2_INLINE int lock2_rwlock_upgrade_until(lock2_rwlock_t *rwlock, lock2_clock_t clock,
                                            const struct timespec *deadline) LOCK2_UNCHECKED {
  LOCK2_TSAN_BEFORE_UNLOCK(rwlock, LOCK2_TSAN_UPGRADE | LOCK2_TSAN_READ);
  LOCK2_CHECK(lock2_rwlock_is_upgradable(rwlock), "use of an upgradable lock that nobody holds");
  LOCK2_TSAN_AFTER_UNLOCK(rwlock, LOCK2_TSAN_READ);
  LOCK2_TSAN_BEFORE_LOCK(rwlock, LOCK2_TSAN_UPGRADE | (deadline ? LOCK2_TSAN_TRY : 0));
  const int error = lock2_rwlock_wait_slow(rwlock, LOCK2_RWLOCK_UPGRADE, clock, deadline);
  LOCK2_TSAN_AFTER_LOCK(rwlock, LOCK2_TSAN_UPGRADE | LOCK2_TSAN_TRY | (error == 0 ? 0 : LOCK2_TSAN_READ), true);
  return error;
}

/* The same with no deadline. */
LOCK2_INLINE void lock2_rwlock_upgrade(lock2_rwlock_t *rwlock) LOCK2_CONVERTS_TO_EXCLUSIVE(rwlock) {
  (void)lock2_rwlock_upgrade_until(rwlock, LOCK2_CLOCK_MONOTONIC, LOCK2_NULL);
}

/* The same if there is no other reader. Returns whether it did. */
LOCK2_INLINE bool lock2_rwlock_tryupgrade(lock2_rwlock_t *rwlock) LOCK2_UNCHECKED {
  const struct timespec long_ago = {0, 0};
  return lock2_rwlock_upgrade_until(rwlock, LOCK2_CLOCK_MONOTONIC, &long_ago) == 0;
}

LOCK2_HELPER void lock2_rwlock_downgrade_to(lock2_rwlock_t *rwlock, bool upgradable) {
  LOCK2_TSAN_BEFORE_UNLOCK(rwlock, 0);
  LOCK2_CHECK(lock2_rwlock_is_written(rwlock), "downgrade of a rwlock with no writer");
  LOCK2_TSAN_AFTER_UNLOCK(rwlock, 0);
  LOCK2_TSAN_BEFORE_LOCK(rwlock, LOCK2_TSAN_READ | LOCK2_TSAN_TRY);
  lock2_rwlock_downgrade_slow(rwlock, upgradable);
  LOCK2_TSAN_AFTER_LOCK(rwlock, (upgradable ? LOCK2_TSAN_UPGRADABLE : LOCK2_TSAN_READ) | LOCK2_TSAN_TRY, true);
}

/* Makes the write lock, which the caller holds, a read lock with no other writer in between. */
LOCK2_INLINE void lock2_rwlock_downgrade(lock2_rwlock_t *rwlock) LOCK2_CONVERTS_TO_SHARED(rwlock) {
  lock2_rwlock_downgrade_to(rwlock, false);
}

/* The same, to the upgradable lock. */
LOCK2_INLINE void lock2_rwlock_downgrade_to_upgradable(lock2_rwlock_t *rwlock) LOCK2_CONVERTS_TO_SHARED(rwlock) {
  lock2_rwlock_downgrade_to(rwlock, true);
}

LOCK2_END_C

#endif
