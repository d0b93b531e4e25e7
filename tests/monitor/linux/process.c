/* Forks, sandboxes, memory and second copies. Each test runs in a child of a process that has used no monitor. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "child.h"
#include "own_calls.h"
#include "states.h"
#include "suite.h"

#define CHILD_TEST(name)                                                   \
  static void name##_in_child(void *unused);                               \
  TEST(name) { assert_true(child_succeeds(fork, name##_in_child, NULL)); } \
  static void name##_in_child(void *unused __attribute__((unused)))

static void contend_for(void *monitor) {
  enter(monitor);
  const pthread_t contender = start_asleep(visit, monitor);
  leave(monitor);
  join_thread(contender);
  CHECK(is_open_to_others(monitor));
}

static void leave_and_contend_for(void *monitor) {
  CHECK(lock2_monitor_depth(monitor) == 1);
  leave(monitor);
  CHECK(lock2_monitor_try_enter(monitor));
  leave(monitor);
  contend_for(monitor);
}

CHILD_TEST(a_forked_child_goes_on_with_a_monitor_that_its_thread_held_against_others) {
  FOR_EACH_KIND(monitor) {
    enter(monitor);
    const pthread_t contender = start_asleep(visit, monitor);
    CHECK(child_succeeds(fork, leave_and_contend_for, monitor));
    leave(monitor);
    join_thread(contender);
  }
}

static void wait_once(void *monitor) {
  enter(monitor);
  CHECK(lock2_monitor_wait(monitor) == 0);
  leave(monitor);
}

static void count_own_threads(void *monitor) {
  CHECK(lock2_monitor_inspect(monitor).entering == 0);
  CHECK(lock2_monitor_inspect(monitor).waiting == 0);
  const pthread_t contender = start_asleep(visit, monitor);
  CHECK(lock2_monitor_inspect(monitor).entering == 1);
  leave(monitor);
  join_thread(contender);
}

CHILD_TEST(a_forked_childs_snapshots_leave_out_the_parents_threads) {
  lock2_monitor_t *monitor = fresh_monitor();
  const pthread_t waiter = start_thread(wait_once, monitor);
  AWAIT(lock2_monitor_inspect(monitor).waiting == 1);
  enter(monitor);
  const pthread_t contender = start_asleep(visit, monitor);
  CHECK(child_succeeds(fork, count_own_threads, monitor));
  CHECK(lock2_monitor_notify(monitor) == 0);
  leave(monitor);
  join_thread(contender);
  join_thread(waiter);
}

CHILD_TEST(a_forked_child_revokes_the_bias_of_a_thread_that_it_lacks) {
  lock2_monitor_t *monitor = fresh_monitor();
  run_threads(1, visit, monitor);
  CHECK(state_of(monitor) == LOCK2_MONITOR_BIASED);
  CHECK(child_succeeds(fork, contend_for, monitor));
}

static event_t churn_may_end;

static void churn(void *idle) {
  while (!event_is_set(&churn_may_end)) {
    lock2_monitor_t own = LOCK2_MONITOR_INIT;
    inflate(&own);
    lock2_monitor_inspect(idle);
    lock2_monitor_deflate_idle();
  }
}

static void try_and_inflate(void *monitor) {
  CHECK(lock2_monitor_try_enter(monitor));
  inflate(monitor);
}

CHILD_TEST(a_fork_amid_inflation_and_deflation_leaves_idle_monitors_free) {
  lock2_monitor_t *idle = fat_monitor();
  const pthread_t churner = start_thread(churn, idle);
  for (int round = 0; round < 50; round++) {
    inflate(idle);
    CHECK(child_succeeds(fork, try_and_inflate, idle));
  }
  event_set(&churn_may_end);
  join_thread(churner);
}

static void answer_membarrier_with(uint32_t action) { filter_own_calls(SYS_membarrier, action, SECCOMP_RET_ALLOW); }

CHILD_TEST(without_membarrier_monitors_start_thin_and_errno_stays) {
  answer_membarrier_with(SECCOMP_RET_ERRNO | ENOSYS);
  errno = EDOM;
  CHECK(!can_bias());
  CHECK(errno == EDOM);
  contend_for(fresh_monitor());
}

CHILD_TEST(with_biasing_off_membarrier_is_never_called) {
  answer_membarrier_with(SECCOMP_RET_KILL_PROCESS);
  lock2_monitor_allow_bias(false);
  contend_for(fresh_monitor());
}

CHILD_TEST(a_bias_is_still_revoked_once_membarrier_is_forbidden) {
  lock2_monitor_t *monitor = fresh_monitor();
  visit(monitor);
  CHECK(state_of(monitor) == LOCK2_MONITOR_BIASED);
  answer_membarrier_with(SECCOMP_RET_ERRNO | EPERM);
  contend_for(monitor);
  use_many_fresh_monitors(NULL);
  CHECK(!can_bias());
}

CHILD_TEST(with_no_memory_an_entry_still_waits_and_a_wait_is_refused) {
  lock2_monitor_t *monitor = fresh_monitor();
  holder_t holder;
  start_holder(&holder, monitor);
  CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){0, RLIM_INFINITY}) == 0);
  const struct timespec soon = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, 5 * MILLISECOND);
  CHECK(lock2_monitor_enter_until(monitor, LOCK2_CLOCK_MONOTONIC, &soon) == ETIMEDOUT);
  event_set(&holder.may_exit);
  enter(monitor);
  CHECK(lock2_monitor_wait(monitor) == ENOMEM);
  while (lock2_monitor_enter(monitor) == 0) CHECK(lock2_monitor_depth(monitor) <= 32);
  CHECK(lock2_monitor_enter(monitor) == ENOMEM);
  CHECK(lock2_monitor_depth(monitor) == 32);
}

enum { MANY = 10 * 1000 * 1000, SLACK = 1000 * 1000 };

static long anonymous_bytes(void) {
  FILE *statm = fopen("/proc/self/statm", "r");
  long resident = 0;
  long from_files = 0;
  CHECK(statm != NULL && fscanf(statm, "%*d %ld %ld", &resident, &from_files) == 2);
  fclose(statm);
  return (resident - from_files) * sysconf(_SC_PAGESIZE);
}

static void use_many(void *argument) {
  lock2_monitor_t *monitors = argument;
  for (size_t index = 0; index < MANY; index++) (index % 500 == 0 ? inflate : visit)(&monitors[index]);
}

CHILD_TEST(ten_million_monitors_take_80_megabytes_after_use_by_two_threads) {
  CHECK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
  const long before = anonymous_bytes();
  lock2_monitor_t *monitors = calloc(MANY, sizeof *monitors);
  CHECK(monitors != NULL);
  use_many(monitors);
  run_threads(1, use_many, monitors);
  CHECK(labs(anonymous_bytes() - before - 8L * MANY) < SLACK);
  CHECK(lock2_counters_get().records_in_use <= LOCK2_MONITOR_IDLE_RECORDS);
  free(monitors);
}

static int call_shared_library(const char *name, lock2_monitor_t *monitor) {
  void *library = dlopen(LOCK2_SHARED_LIBRARY, RTLD_NOW | RTLD_LOCAL);
  CHECK(library != NULL);
  int (*call)(lock2_monitor_t *) = NULL;
  *(void **)&call = dlsym(library, name);
  CHECK(call != NULL);
  return call(monitor);
}

static void visit_through_the_shared_library(void *monitor) {
  CHECK(call_shared_library("lock2_monitor_enter", monitor) == 0);
  CHECK(call_shared_library("lock2_monitor_exit", monitor) == 0);
}

TEST(two_copies_of_the_library_share_a_monitor) {
  FOR_EACH_KIND(monitor) {
    enter(monitor);
    const pthread_t thread = start_asleep(visit_through_the_shared_library, monitor);
    leave(monitor);
    join_thread(thread);
    assert_true(is_open_to_others(monitor));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(a_forked_child_goes_on_with_a_monitor_that_its_thread_held_against_others),
      CASE(a_forked_childs_snapshots_leave_out_the_parents_threads),
      CASE(a_forked_child_revokes_the_bias_of_a_thread_that_it_lacks),
      CASE(a_fork_amid_inflation_and_deflation_leaves_idle_monitors_free),
      CASE(without_membarrier_monitors_start_thin_and_errno_stays),
      CASE(with_biasing_off_membarrier_is_never_called),
      CASE(a_bias_is_still_revoked_once_membarrier_is_forbidden),
      CASE(with_no_memory_an_entry_still_waits_and_a_wait_is_refused),
      CASE(ten_million_monitors_take_80_megabytes_after_use_by_two_threads),
      CASE(two_copies_of_the_library_share_a_monitor),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
