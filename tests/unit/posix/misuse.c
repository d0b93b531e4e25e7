/* The checks that follow the caller's NDEBUG, as assert does. */
#undef NDEBUG
#define _POSIX_C_SOURCE 200809L
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "child.h"
#include "internals.h"
#include "suite.h"

static void expect_abort(thread_function_t *misuse, const char *errors) {
  lock2_rwlock_t zeroed = LOCK2_RWLOCK_INIT;
  const child_t child = run_child(fork, misuse, &zeroed);
  assert_int_equal(child.signal, SIGABRT);
  assert_int_equal(strncmp(child.errors, errors, strlen(errors)), 0);
}

static void unlock_twice(void *mutex) {
  lock2_mutex_lock(mutex);
  lock2_mutex_unlock(mutex);
  lock2_mutex_unlock(mutex);
}

static void unlock_a_free_small_mutex(void *mutex) { lock2_small_mutex_unlock(mutex); }

static void wait_without_the_mutex(void *mutex) {
  lock2_cond_t cond = LOCK2_COND_INIT;
  lock2_cond_wait(&cond, mutex);
}

static void read_unlock_a_write_lock(void *rwlock) {
  lock2_rwlock_wrlock(rwlock);
  lock2_rwlock_rdunlock(rwlock);
}

static void write_unlock_a_read_lock(void *rwlock) {
  lock2_rwlock_rdlock(rwlock);
  lock2_rwlock_wrunlock(rwlock);
}

static void upgrade_a_plain_read_lock(void *rwlock) {
  lock2_rwlock_rdlock(rwlock);
  lock2_rwlock_upgrade(rwlock);
}

static void downgrade_a_read_lock(void *rwlock) {
  lock2_rwlock_rdlock(rwlock);
  lock2_rwlock_downgrade(rwlock);
}

static void read_once_too_often(void *argument) {
  lock2_rwlock_t *rwlock = argument;
  pretend_readers(rwlock, LOCK2_RWLOCK_MAX_READERS);
  for (int hold = 0; hold < 1000; hold++) lock2_rwlock_rdlock(rwlock);
}

TEST(unlocking_an_unlocked_mutex_aborts) {
  expect_abort(unlock_twice, "lock2: unlock of an unlocked mutex\n");
  expect_abort(unlock_a_free_small_mutex, "lock2: unlock of an unlocked mutex\n");
}

TEST(waiting_without_the_mutex_aborts) {
  expect_abort(wait_without_the_mutex, "lock2: condition wait with an unlocked mutex\n");
}

TEST(the_wrong_kind_of_rwlock_unlock_aborts) {
  expect_abort(read_unlock_a_write_lock, "lock2: read unlock of a rwlock with no reader\n");
  expect_abort(write_unlock_a_read_lock, "lock2: write unlock of a rwlock with no writer\n");
}

TEST(converting_the_wrong_kind_of_hold_aborts) {
  expect_abort(upgrade_a_plain_read_lock, "lock2: use of an upgradable lock that nobody holds\n");
  expect_abort(downgrade_a_read_lock, "lock2: downgrade of a rwlock with no writer\n");
}

TEST(a_read_lock_past_the_limit_aborts) {
  expect_abort(read_once_too_often, "lock2: too many read locks on one rwlock\n");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(unlocking_an_unlocked_mutex_aborts),     CASE(waiting_without_the_mutex_aborts),
      CASE(the_wrong_kind_of_rwlock_unlock_aborts), CASE(converting_the_wrong_kind_of_hold_aborts),
      CASE(a_read_lock_past_the_limit_aborts),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
