#define _GNU_SOURCE
#include "kinds.h"

#define CLOCK LOCK2_CLOCK_MONOTONIC

static int mutex_wait(lock_t *lock, const struct timespec *deadline) {
  return lock2_cond_wait_until(&lock->cond, &lock->mutex, CLOCK, deadline);
}
static void cond_notify(lock_t *lock, bool all) { (all ? lock2_cond_broadcast : lock2_cond_signal)(&lock->cond); }

static int recursive_wait(lock_t *lock, const struct timespec *deadline) {
  return lock2_cond_wait_recursive_until(&lock->cond, &lock->recursive, CLOCK, deadline);
}

static void monitor_lock(void *lock) { CHECK(lock2_monitor_enter(lock) == 0); }
static bool monitor_trylock(void *lock) { return lock2_monitor_try_enter(lock); }
static int monitor_lock_until(void *lock, lock2_clock_t clock, const struct timespec *deadline) {
  return lock2_monitor_enter_until(lock, clock, deadline);
}
static void monitor_unlock(void *lock) { CHECK(lock2_monitor_exit(lock) == 0); }
static int monitor_wait(lock_t *lock, const struct timespec *deadline) {
  return lock2_monitor_wait_until(&lock->monitor, CLOCK, deadline);
}
static void monitor_notify(lock_t *lock, bool all) {
  CHECK((all ? lock2_monitor_notify_all : lock2_monitor_notify)(&lock->monitor) == 0);
}

static const way_t monitor_way = {CALLS(monitor), monitor_lock, monitor_unlock, false};

const kind_t lock2_kinds[KINDS] = {
    {.name = "mutex", .exclusive = &mutex_way, .wait = mutex_wait, .notify = cond_notify},
    {.name = "recursive",
     .exclusive = &recursive_way,
     .wait = recursive_wait,
     .notify = cond_notify,
     .has_owner = true},
    {.name = "rwlock", .exclusive = &writer_way, .shared = &reader_way},
    {.name = "monitor", .exclusive = &monitor_way, .wait = monitor_wait, .notify = monitor_notify, .has_owner = true},
};
