/* What waiting costs: no CPU beyond the spin, and no system call where nobody waits. */
#define _GNU_SOURCE
#include <stdio.h>
#include <unistd.h>

#include "child.h"
#include "own_calls.h"
#include "ways.h"

typedef struct timed_subject {
  subject_t subject;
  int64_t cpu_used; /* Atomic. */
} timed_subject_t;

static int64_t thread_cpu_time(void) {
  struct timespec time;
  CHECK(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time) == 0);
  return to_ns(time);
}

static void enter_on_the_clock(void *argument) {
  timed_subject_t *timed = argument;
  const int64_t start = thread_cpu_time();
  enter(&timed->subject);
  lock2_atomic_add_i64(&timed->cpu_used, thread_cpu_time() - start);
}

/* Blocks three locks at once, so that a run takes one second. Returns the most CPU time that one's waiters used. */
static int64_t cpu_used_behind_a_sleeper(void) {
  timed_subject_t subjects[] = {
      {.subject.way = &mutex_way}, {.subject.way = &reader_way}, {.subject.way = &writer_behind_reader_way}};
  pthread_t threads[COUNT_OF(subjects)][8];
  for (size_t way = 0; way < COUNT_OF(subjects); way++) {
    block(&subjects[way].subject);
    for (size_t index = 0; index < COUNT_OF(*threads); index++)
      threads[way][index] = start_asleep(enter_on_the_clock, &subjects[way]);
  }
  sleep_ns(SECOND);
  int64_t most = 0;
  for (size_t way = 0; way < COUNT_OF(subjects); way++) {
    unblock(&subjects[way].subject);
    join_threads(threads[way], COUNT_OF(*threads));
    printf("%.2f ms of CPU\n", (double)subjects[way].cpu_used / MILLISECOND);
    if (subjects[way].cpu_used > most) most = subjects[way].cpu_used;
  }
  return most;
}

/* A virtual machine charges a thread for time that its host took away, so the best of three runs counts. */
TEST(eight_waiters_use_under_5_ms_of_cpu_in_a_second) {
  int runs = 1;
  while (cpu_used_behind_a_sleeper() >= 5 * MILLISECOND) assert_true(++runs <= 3);
}

static int64_t cpu_used_in_one_wait(lock2_mutex_t *held, const char *spin) {
  lock2_spin_t schedule;
  CHECK(lock2_spin_parse(spin, &schedule) == 0 && lock2_spin_set(schedule) == 0);
  const struct timespec deadline = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, 2 * MILLISECOND);
  const int64_t start = thread_cpu_time();
  CHECK(lock2_mutex_lock_until(held, LOCK2_CLOCK_MONOTONIC, &deadline) == ETIMEDOUT);
  return thread_cpu_time() - start;
}

/* It runs in a child, because a thread whose spins fail soon skips them. The first wait pays for the page faults. */
static void spin_once(void *spin) {
  lock2_mutex_t mutex = LOCK2_MUTEX_INIT;
  lock2_mutex_lock(&mutex);
  (void)cpu_used_in_one_wait(&mutex, "1ns");
  const int64_t used = cpu_used_in_one_wait(&mutex, spin);
  const int64_t asked = lock2_spin_get().nanoseconds;
  _exit(used >= asked && used < asked + 150 * MICROSECOND ? 0 : 1);
}

TEST(a_waiter_spins_for_the_time_that_the_schedule_names) {
  char *const schedules[] = {"50us", "199us", "200us", "800us"};
  for (size_t index = 0; index < COUNT_OF(schedules); index++) {
    int runs = 1;
    while (run_child(fork, spin_once, schedules[index]).exit_code != 0) assert_true(++runs <= 50);
  }
}

/* The word has had a waiter, which must leave no trace. */
static void wake_with_system_calls_forbidden(void *unused) {
  (void)unused;
  const uint32_t word = 0;
  const struct timespec deadline = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, MILLISECOND);
  CHECK(lock2_wait(&word, 0, NULL, LOCK2_CLOCK_MONOTONIC, &deadline) == ETIMEDOUT);
  filter_own_calls(SYS_exit_group, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
  lock2_wake_one(&word);
  lock2_wake_all(&word);
  syscall(SYS_exit_group, 0);
}

TEST(waking_a_word_with_no_waiter_makes_no_system_call) {
  assert_true(child_succeeds(fork, wake_with_system_calls_forbidden, NULL));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(a_waiter_spins_for_the_time_that_the_schedule_names),
      CASE(waking_a_word_with_no_waiter_makes_no_system_call),
      CASE(eight_waiters_use_under_5_ms_of_cpu_in_a_second),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
