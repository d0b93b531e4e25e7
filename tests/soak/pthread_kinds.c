#define _GNU_SOURCE
#include "kinds.h"

static void make_recursive(lock_t *lock) {
  lock->posix_mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

static void prefer_writers(lock_t *lock) {
  lock->posix_rwlock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

static int mutex_lock(lock_t *lock, const struct timespec *deadline) {
  return deadline == NULL ? pthread_mutex_lock(&lock->posix_mutex)
                          : pthread_mutex_clocklock(&lock->posix_mutex, CLOCK_MONOTONIC, deadline);
}
static bool mutex_trylock(lock_t *lock) { return pthread_mutex_trylock(&lock->posix_mutex) == 0; }
static void mutex_unlock(lock_t *lock) { CHECK(pthread_mutex_unlock(&lock->posix_mutex) == 0); }

static int cond_wait(lock_t *lock, const struct timespec *deadline) {
  return deadline == NULL ? pthread_cond_wait(&lock->posix_cond, &lock->posix_mutex)
                          : pthread_cond_clockwait(&lock->posix_cond, &lock->posix_mutex, CLOCK_MONOTONIC, deadline);
}
static void cond_notify(lock_t *lock, bool all) {
  CHECK((all ? pthread_cond_broadcast : pthread_cond_signal)(&lock->posix_cond) == 0);
}

static int write_lock(lock_t *lock, const struct timespec *deadline) {
  return deadline == NULL ? pthread_rwlock_wrlock(&lock->posix_rwlock)
                          : pthread_rwlock_clockwrlock(&lock->posix_rwlock, CLOCK_MONOTONIC, deadline);
}
static bool write_trylock(lock_t *lock) { return pthread_rwlock_trywrlock(&lock->posix_rwlock) == 0; }

static int read_lock(lock_t *lock, const struct timespec *deadline) {
  return deadline == NULL ? pthread_rwlock_rdlock(&lock->posix_rwlock)
                          : pthread_rwlock_clockrdlock(&lock->posix_rwlock, CLOCK_MONOTONIC, deadline);
}
static bool read_trylock(lock_t *lock) { return pthread_rwlock_tryrdlock(&lock->posix_rwlock) == 0; }

static void rwlock_unlock(lock_t *lock) { CHECK(pthread_rwlock_unlock(&lock->posix_rwlock) == 0); }

#define MUTEX .exclusive = {mutex_lock, mutex_trylock, mutex_unlock}, .wait = cond_wait, .notify = cond_notify
#define RWLOCK \
  .exclusive = {write_lock, write_trylock, rwlock_unlock}, .shared = {read_lock, read_trylock, rwlock_unlock}

const kind_t pthread_kinds[KINDS] = {
    {.name = "pthread mutex", MUTEX},
    {.name = "pthread recursive", .init = make_recursive, MUTEX, .has_owner = true},
    {.name = "pthread rwlock", RWLOCK},
    {.name = "pthread rwlock for writers", .init = prefer_writers, RWLOCK},
};
