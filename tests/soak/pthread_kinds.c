#define _GNU_SOURCE
#include "kinds.h"

static void make_recursive(lock_t *lock) {
  lock->posix_mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

static void prefer_writers(lock_t *lock) {
  lock->posix_rwlock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

static void mutex_lock(void *lock) { CHECK(pthread_mutex_lock(lock) == 0); }
static bool mutex_trylock(void *lock) { return pthread_mutex_trylock(lock) == 0; }
static int mutex_lock_until(void *lock, lock2_clock_t clock, const struct timespec *deadline) {
  return pthread_mutex_clocklock(lock, clock, deadline);
}
static void mutex_unlock(void *lock) { CHECK(pthread_mutex_unlock(lock) == 0); }

static int cond_wait(lock_t *lock, const struct timespec *deadline) {
  return deadline == NULL ? pthread_cond_wait(&lock->posix_cond, &lock->posix_mutex)
                          : pthread_cond_clockwait(&lock->posix_cond, &lock->posix_mutex, CLOCK_MONOTONIC, deadline);
}
static void cond_notify(lock_t *lock, bool all) {
  CHECK((all ? pthread_cond_broadcast : pthread_cond_signal)(&lock->posix_cond) == 0);
}

static void write_lock(void *lock) { CHECK(pthread_rwlock_wrlock(lock) == 0); }
static bool write_trylock(void *lock) { return pthread_rwlock_trywrlock(lock) == 0; }
static int write_lock_until(void *lock, lock2_clock_t clock, const struct timespec *deadline) {
  return pthread_rwlock_clockwrlock(lock, clock, deadline);
}

static void read_lock(void *lock) { CHECK(pthread_rwlock_rdlock(lock) == 0); }
static bool read_trylock(void *lock) { return pthread_rwlock_tryrdlock(lock) == 0; }
static int read_lock_until(void *lock, lock2_clock_t clock, const struct timespec *deadline) {
  return pthread_rwlock_clockrdlock(lock, clock, deadline);
}

static void rwlock_unlock(void *lock) { CHECK(pthread_rwlock_unlock(lock) == 0); }

static const way_t mutex = {CALLS(mutex), mutex_lock, mutex_unlock, false};
static const way_t writer = {write_lock,    write_trylock, write_lock_until, rwlock_unlock, write_lock,
                             rwlock_unlock, false};
static const way_t reader = {read_lock, read_trylock, read_lock_until, rwlock_unlock, write_lock, rwlock_unlock, true};

#define MUTEX .exclusive = &mutex, .wait = cond_wait, .notify = cond_notify
#define RWLOCK .exclusive = &writer, .shared = &reader

const kind_t pthread_kinds[KINDS] = {
    {.name = "pthread mutex", MUTEX},
    {.name = "pthread recursive", .init = make_recursive, MUTEX, .has_owner = true},
    {.name = "pthread rwlock", RWLOCK},
    {.name = "pthread rwlock for writers", .init = prefer_writers, RWLOCK},
};
