#define _GNU_SOURCE
#include "kinds.h"

#define CLOCK LOCK2_CLOCK_MONOTONIC

static int mutex_lock(lock_t *lock, const struct timespec *deadline) {
  if (deadline != NULL) return lock2_mutex_lock_until(&lock->mutex, CLOCK, deadline);
  lock2_mutex_lock(&lock->mutex);
  return 0;
}
static bool mutex_trylock(lock_t *lock) { return lock2_mutex_trylock(&lock->mutex); }
static void mutex_unlock(lock_t *lock) { lock2_mutex_unlock(&lock->mutex); }
static int mutex_wait(lock_t *lock, const struct timespec *deadline) {
  return lock2_cond_wait_until(&lock->cond, &lock->mutex, CLOCK, deadline);
}
static void cond_notify(lock_t *lock, bool all) { (all ? lock2_cond_broadcast : lock2_cond_signal)(&lock->cond); }

static int recursive_lock(lock_t *lock, const struct timespec *deadline) {
  return lock2_recursive_lock_until(&lock->recursive, CLOCK, deadline);
}
static bool recursive_trylock(lock_t *lock) { return lock2_recursive_trylock(&lock->recursive); }
static void recursive_unlock(lock_t *lock) { CHECK(lock2_recursive_unlock(&lock->recursive) == 0); }
static int recursive_wait(lock_t *lock, const struct timespec *deadline) {
  return lock2_cond_wait_recursive_until(&lock->cond, &lock->recursive, CLOCK, deadline);
}

static int write_lock(lock_t *lock, const struct timespec *deadline) {
  return lock2_rwlock_wrlock_until(&lock->rwlock, CLOCK, deadline);
}
static bool write_trylock(lock_t *lock) { return lock2_rwlock_trywrlock(&lock->rwlock); }
static void write_unlock(lock_t *lock) { lock2_rwlock_wrunlock(&lock->rwlock); }

static int read_lock(lock_t *lock, const struct timespec *deadline) {
  return lock2_rwlock_rdlock_until(&lock->rwlock, CLOCK, deadline);
}
static bool read_trylock(lock_t *lock) { return lock2_rwlock_tryrdlock(&lock->rwlock); }
static void read_unlock(lock_t *lock) { lock2_rwlock_rdunlock(&lock->rwlock); }

static int monitor_lock(lock_t *lock, const struct timespec *deadline) {
  return lock2_monitor_enter_until(&lock->monitor, CLOCK, deadline);
}
static bool monitor_trylock(lock_t *lock) { return lock2_monitor_try_enter(&lock->monitor); }
static void monitor_unlock(lock_t *lock) { CHECK(lock2_monitor_exit(&lock->monitor) == 0); }
static int monitor_wait(lock_t *lock, const struct timespec *deadline) {
  return lock2_monitor_wait_until(&lock->monitor, CLOCK, deadline);
}
static void monitor_notify(lock_t *lock, bool all) {
  CHECK((all ? lock2_monitor_notify_all : lock2_monitor_notify)(&lock->monitor) == 0);
}

#define ACCESS(prefix) \
  { prefix##_lock, prefix##_trylock, prefix##_unlock }

const kind_t lock2_kinds[KINDS] = {
    {.name = "mutex", .exclusive = ACCESS(mutex), .wait = mutex_wait, .notify = cond_notify},
    {.name = "recursive",
     .exclusive = ACCESS(recursive),
     .wait = recursive_wait,
     .notify = cond_notify,
     .has_owner = true},
    {.name = "rwlock", .exclusive = ACCESS(write), .shared = ACCESS(read)},
    {.name = "monitor",
     .exclusive = ACCESS(monitor),
     .wait = monitor_wait,
     .notify = monitor_notify,
     .has_owner = true},
};
