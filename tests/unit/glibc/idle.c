/* Blocked threads burn no CPU to speak of. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>

#include "ways.h"

static int64_t cpu_used; /* Atomic. */

static int64_t thread_cpu_time(void) {
  struct timespec time;
  CHECK(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time) == 0);
  return to_ns(time);
}

static void enter_on_the_clock(void *subject) {
  const int64_t start = thread_cpu_time();
  enter(subject);
  lock2_atomic_add_i64(&cpu_used, thread_cpu_time() - start);
}

static int64_t cpu_used_behind_a_sleeper(subject_t *subject) {
  pthread_t threads[8];
  cpu_used = 0;
  block(subject);
  for (size_t index = 0; index < COUNT_OF(threads); index++) threads[index] = start_deep(enter_on_the_clock, subject);
  sleep_ns(SECOND);
  unblock(subject);
  join_threads(threads, COUNT_OF(threads));
  printf("%.2f ms of CPU\n", (double)cpu_used / MILLISECOND);
  return cpu_used;
}

/* A virtual machine charges a thread for time that its host took away, so the best of three runs counts. */
WAY_TEST(eight_waiters_use_under_5_ms_of_cpu_in_a_second) {
  int runs = 1;
  while (cpu_used_behind_a_sleeper(subject) >= 5 * MILLISECOND) assert_true(++runs <= 3);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      WAY_CASE(eight_waiters_use_under_5_ms_of_cpu_in_a_second, mutex),
      WAY_CASE(eight_waiters_use_under_5_ms_of_cpu_in_a_second, reader),
      WAY_CASE(eight_waiters_use_under_5_ms_of_cpu_in_a_second, writer_behind_biased_reader),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
