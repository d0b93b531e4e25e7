/* Correct programs, about which the sanitizer must say nothing. */
#include <sanitizer/tsan_interface.h>
#include <stdlib.h>
#include <string.h>

#include "scenario.h"

static lock2_mutex_t mutexes[2];
static lock2_rwlock_t rwlocks[2];
static lock2_monitor_t monitors[2];
static lock2_cond_t cond;
static volatile long data[5];

static void write_slowly(volatile long *datum, int round) {
  ++*datum;
  if (round % 50 == 0) sleep_ns(50 * MICROSECOND);
}

static void initialise(void *datum) { write_slowly(datum, 0); }

SCENARIO(use_every_lock) {
  static lock2_once_t once;
  static lock2_recursive_t recursive;
  static lock2_small_mutex_t small;
  static long constant;
  lock2_once_call(&once, initialise, &constant);
  CHECK(constant == 1);
  for (int round = 0; round < 300; round++) {
    const struct timespec soon = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, 30 * MICROSECOND);
    if (!lock2_mutex_trylock(mutexes) && lock2_mutex_lock_until(mutexes, LOCK2_CLOCK_MONOTONIC, &soon) != 0) {
      lock2_mutex_lock(mutexes);
    }
    write_slowly(&data[0], round);
    if (round % 10 == 0) lock2_cond_wait_until(&cond, mutexes, LOCK2_CLOCK_MONOTONIC, &soon);
    write_slowly(&data[0], 1);
    lock2_mutex_unlock(mutexes);
    (round % 2 == 0 ? lock2_cond_signal : lock2_cond_broadcast)(&cond);

    if (!lock2_small_mutex_trylock(&small) && lock2_small_mutex_lock_until(&small, LOCK2_CLOCK_MONOTONIC, &soon) != 0) {
      lock2_small_mutex_lock(&small);
    }
    write_slowly(&data[4], round);
    lock2_small_mutex_unlock(&small);

    CHECK(lock2_recursive_lock(&recursive) == 0 && lock2_recursive_trylock(&recursive));
    write_slowly(&data[1], round);
    CHECK(lock2_recursive_unlock(&recursive) == 0 && lock2_recursive_unlock(&recursive) == 0);

    if (!lock2_rwlock_tryrdlock(rwlocks)) lock2_rwlock_rdlock(rwlocks);
    CHECK(data[2] >= 0);
    lock2_rwlock_rdunlock(rwlocks);
    if (round % 25 == 0 && lock2_rwlock_wrlock_until(rwlocks, LOCK2_CLOCK_MONOTONIC, NULL) == 0) {
      write_slowly(&data[2], round);
      lock2_rwlock_wrunlock(rwlocks);
    }

    CHECK(lock2_monitor_enter(monitors) == 0 && lock2_monitor_try_enter(monitors));
    write_slowly(&data[3], round);
    if (round % 10 == 0) lock2_monitor_wait_until(monitors, LOCK2_CLOCK_MONOTONIC, &soon);
    CHECK(lock2_monitor_notify(monitors) == 0 && lock2_monitor_exit(monitors) == 0);
    write_slowly(&data[3], 1);
    CHECK(lock2_monitor_exit(monitors) == 0);
    if (round % 20 == 0) lock2_monitor_deflate_idle();
  }
}

SCENARIO(contention_on_every_lock) { run_threads(4, use_every_lock, NULL); }

/* As in the stack frames of two calls, or in a pool. */
SCENARIO(new_locks_at_old_addresses_in_the_opposite_order) {
  for (size_t round = 0; round < 4; round++) {
    nest_mutexes(&mutexes[round % 2], &mutexes[1 - round % 2]);
    nest_rwlocks(&rwlocks[round % 2], &rwlocks[1 - round % 2]);
    nest_monitors(&monitors[round % 2], &monitors[1 - round % 2]);
    memset(mutexes, 0, sizeof mutexes);
    memset(rwlocks, 0, sizeof rwlocks);
    memset(monitors, 0, sizeof monitors);
  }
}

SCENARIO(the_opposite_order_with_a_trylock_or_a_deadline) {
  const struct timespec later = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, SECOND);
  nest_mutexes(&mutexes[0], &mutexes[1]);
  lock2_mutex_lock(&mutexes[1]);
  CHECK(lock2_mutex_trylock(&mutexes[0]));
  lock2_mutex_unlock(&mutexes[0]);
  CHECK(lock2_mutex_lock_until(&mutexes[0], LOCK2_CLOCK_MONOTONIC, &later) == 0);
  lock2_mutex_unlock(&mutexes[0]);
  lock2_mutex_unlock(&mutexes[1]);
}

static void write_and_unlock(void *mutex) {
  data[0]++;
  lock2_mutex_unlock(mutex);
}

SCENARIO(a_mutex_as_a_semaphore) {
  for (int round = 0; round < 100; round++) {
    lock2_mutex_lock(mutexes);
    data[0]++;
    const pthread_t unlocker = start_thread(write_and_unlock, mutexes);
    lock2_mutex_lock(mutexes);
    write_and_unlock(mutexes);
    join_thread(unlocker);
  }
}

static void unlock_and_free(void *mutex) {
  write_and_unlock(mutex);
  free(mutex);
}

SCENARIO(mutexes_that_another_thread_unlocks_and_frees) {
  for (int round = 0; round < 100; round++) {
    lock2_mutex_t *mutex = calloc(1, sizeof *mutex);
    lock2_mutex_lock(mutex);
    join_thread(start_thread(unlock_and_free, mutex));
  }
}

static void read_unlock(void *rwlock) { lock2_rwlock_rdunlock(rwlock); }

SCENARIO(a_hold_that_another_thread_undid_sets_no_order) {
  nest_mutexes(&mutexes[0], &mutexes[1]);
  lock2_mutex_lock(&mutexes[1]);
  run_threads(1, write_and_unlock, &mutexes[1]);
  nest_mutexes(&mutexes[0], &mutexes[1]);
  nest_rwlocks(&rwlocks[0], &rwlocks[1]);
  lock2_rwlock_rdlock(&rwlocks[1]);
  run_threads(1, read_unlock, &rwlocks[1]);
  nest_rwlocks(&rwlocks[0], &rwlocks[1]);
}

static void lock(void *mutex) { lock2_mutex_lock(mutex); }

SCENARIO(a_hold_that_outlives_its_thread) {
  for (int round = 0; round < 3; round++) {
    run_threads(1, lock, mutexes);
    run_threads(1, write_and_unlock, mutexes);
  }
}

SCENARIO(hundreds_of_locks_held_at_once) {
  static lock2_mutex_t stripes[300];
  for (size_t index = 0; index < COUNT_OF(stripes); index++) lock2_mutex_lock(&stripes[index]);
  for (size_t index = 0; index < COUNT_OF(stripes); index++) lock2_mutex_unlock(&stripes[index]);
}

static void lock_unlock_and_free(void *mutex) {
  lock2_mutex_lock(mutex);
  unlock_and_free(mutex);
}

SCENARIO(the_next_owner_frees_the_mutex) {
  lock2_mutex_t *mutex = calloc(1, sizeof *mutex);
  lock2_mutex_lock(mutex);
  const pthread_t next = start_asleep(lock_unlock_and_free, mutex);
  write_and_unlock(mutex);
  join_thread(next);
}

static void wait_and_free(void *allocated) {
  lock2_mutex_lock(mutexes);
  lock2_cond_wait(allocated, mutexes);
  lock2_mutex_unlock(mutexes);
  free(allocated);
}

SCENARIO(the_last_waiter_frees_the_condition) {
  lock2_cond_t *allocated = calloc(1, sizeof *allocated);
  const pthread_t waiter = start_asleep(wait_and_free, allocated);
  lock2_cond_signal(allocated);
  join_thread(waiter);
}

static void *fibers[2];

/* The switches are all that orders the two fibers' writes. */
static bool run_the_other_fiber(void *context, lock2_clock_t clock, const struct timespec *deadline) {
  (void)context;
  (void)clock;
  (void)deadline;
  __tsan_switch_to_fiber(fibers[1], 0);
  data[1]++;
  write_and_unlock(mutexes);
  __tsan_switch_to_fiber(fibers[0], 0);
  return true;
}

static void resume_later(void *context) { (void)context; }

SCENARIO(a_fiber_runs_while_another_waits) {
  const lock2_waiter_t waiter = {run_the_other_fiber, resume_later, NULL};
  fibers[0] = __tsan_get_current_fiber();
  fibers[1] = __tsan_create_fiber(0);
  lock2_mutex_lock(mutexes);
  data[0]++;
  CHECK(lock2_mutex_lock_with(mutexes, &waiter, LOCK2_CLOCK_MONOTONIC, NULL) == 0);
  data[1]++;
  write_and_unlock(mutexes);
}

/* One fiber holds the second mutex while another, on the same thread, takes the first. */
SCENARIO(fibers_that_share_a_thread_set_no_order) {
  const lock2_waiter_t waiter = {run_the_other_fiber, resume_later, NULL};
  nest_mutexes(&mutexes[0], &mutexes[1]);
  CHECK(lock2_mutex_lock_with(&mutexes[1], &waiter, LOCK2_CLOCK_MONOTONIC, NULL) == 0);
  lock2_mutex_lock(&mutexes[0]);
  lock2_mutex_unlock(&mutexes[1]);
  lock2_mutex_unlock(&mutexes[0]);
}

const scenario_t correct_programs[] = {
    EXPECT(contention_on_every_lock, NULL),
    EXPECT(new_locks_at_old_addresses_in_the_opposite_order, NULL),
    EXPECT(the_opposite_order_with_a_trylock_or_a_deadline, NULL),
    EXPECT(a_mutex_as_a_semaphore, NULL),
    EXPECT(mutexes_that_another_thread_unlocks_and_frees, NULL),
    EXPECT(a_hold_that_another_thread_undid_sets_no_order, NULL),
    EXPECT(a_hold_that_outlives_its_thread, NULL),
    EXPECT(hundreds_of_locks_held_at_once, NULL),
    EXPECT(the_next_owner_frees_the_mutex, NULL),
    EXPECT(the_last_waiter_frees_the_condition, NULL),
    EXPECT(a_fiber_runs_while_another_waits, NULL),
    EXPECT(fibers_that_share_a_thread_set_no_order, NULL),
    {0},
};
