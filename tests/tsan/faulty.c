/* Programs whose bugs the annotations must not hide. */
#include <stdlib.h>

#include "scenario.h"

static lock2_mutex_t mutexes[3];
static lock2_rwlock_t rwlocks[2];
static lock2_monitor_t monitors[2];
static volatile long data;

SCENARIO(write_under_the_first_mutex) {
  lock2_mutex_lock(&mutexes[0]);
  data++;
  lock2_mutex_unlock(&mutexes[0]);
}

SCENARIO(write_under_the_second_mutex) {
  lock2_mutex_lock(&mutexes[1]);
  data++;
  lock2_mutex_unlock(&mutexes[1]);
}

SCENARIO(writes_under_different_mutexes) {
  one_after_the_other(write_under_the_first_mutex, write_under_the_second_mutex);
}

SCENARIO(write_after_the_unlock) {
  write_under_the_first_mutex(NULL);
  data++;
}

SCENARIO(a_write_after_the_unlock) { one_after_the_other(write_after_the_unlock, write_under_the_first_mutex); }

SCENARIO(write_and_keep_the_mutex) {
  write_under_the_first_mutex(NULL);
  lock2_mutex_lock(&mutexes[0]);
}

SCENARIO(write_despite_failing) {
  const struct timespec soon = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, MILLISECOND);
  CHECK(!lock2_mutex_trylock(&mutexes[0]));
  CHECK(lock2_mutex_lock_until(&mutexes[0], LOCK2_CLOCK_MONOTONIC, &soon) == ETIMEDOUT);
  data++;
}

SCENARIO(a_write_after_a_failed_trylock_and_a_timeout) {
  one_after_the_other(write_and_keep_the_mutex, write_despite_failing);
}

SCENARIO(write_under_a_read_lock) {
  lock2_rwlock_rdlock(&rwlocks[0]);
  data++;
  lock2_rwlock_rdunlock(&rwlocks[0]);
}

SCENARIO(writes_under_read_locks) { one_after_the_other(write_under_a_read_lock, write_under_a_read_lock); }

SCENARIO(write_after_the_exit) {
  nest_monitors(&monitors[0], &monitors[1]);
  data++;
}

SCENARIO(writes_outside_a_monitor) { one_after_the_other(write_after_the_exit, write_after_the_exit); }

static lock2_mutex_t *allocated;

SCENARIO(use_the_allocated_mutex) { nest_mutexes(allocated, &mutexes[0]); }

SCENARIO(free_the_allocated_mutex) { free(allocated); }

SCENARIO(a_mutex_freed_while_another_thread_may_use_it) {
  allocated = calloc(1, sizeof *allocated);
  one_after_the_other(use_the_allocated_mutex, free_the_allocated_mutex);
}

SCENARIO(nest_forwards) { nest_mutexes(&mutexes[0], &mutexes[1]); }

SCENARIO(nest_backwards) { nest_mutexes(&mutexes[1], &mutexes[0]); }

SCENARIO(two_mutexes_in_both_orders) { one_after_the_other(nest_forwards, nest_backwards); }

SCENARIO(three_mutexes_in_a_circle) {
  for (size_t index = 0; index < 3; index++) nest_mutexes(&mutexes[index], &mutexes[(index + 1) % 3]);
}

SCENARIO(two_rwlocks_in_both_orders) {
  nest_rwlocks(&rwlocks[0], &rwlocks[1]);
  nest_rwlocks(&rwlocks[1], &rwlocks[0]);
}

SCENARIO(two_monitors_in_both_orders) {
  nest_monitors(&monitors[0], &monitors[1]);
  nest_monitors(&monitors[1], &monitors[0]);
}

SCENARIO(a_recursive_mutex_and_a_pthread_mutex_in_both_orders) {
  static pthread_mutex_t theirs = PTHREAD_MUTEX_INITIALIZER;
  static lock2_recursive_t ours;
  lock2_recursive_lock(&ours);
  pthread_mutex_lock(&theirs);
  lock2_recursive_unlock(&ours);
  lock2_recursive_lock(&ours);
}

SCENARIO(unlock_the_first_mutex) { lock2_mutex_unlock(&mutexes[0]); }

SCENARIO(both_orders_after_an_unlock_on_another_thread) {
  lock2_mutex_lock(&mutexes[0]);
  run_threads(1, unlock_the_first_mutex, NULL);
  nest_forwards(NULL);
  nest_backwards(NULL);
}

#define RACE "data race"
#define ORDER "lock-order-inversion"

const scenario_t faulty_programs[] = {
    EXPECT(writes_under_different_mutexes, RACE),
    EXPECT(a_write_after_the_unlock, RACE),
    EXPECT(a_write_after_a_failed_trylock_and_a_timeout, RACE),
    EXPECT(writes_under_read_locks, RACE),
    EXPECT(writes_outside_a_monitor, RACE),
    EXPECT(a_mutex_freed_while_another_thread_may_use_it, RACE),
    EXPECT(two_mutexes_in_both_orders, ORDER),
    EXPECT(three_mutexes_in_a_circle, ORDER),
    EXPECT(two_rwlocks_in_both_orders, ORDER),
    EXPECT(two_monitors_in_both_orders, ORDER),
    EXPECT(a_recursive_mutex_and_a_pthread_mutex_in_both_orders, ORDER),
    EXPECT(both_orders_after_an_unlock_on_another_thread, ORDER),
    {0},
};
