#include "ways.h"

static const lock2_clock_t clocks[] = {LOCK2_CLOCK_REALTIME, LOCK2_CLOCK_MONOTONIC};
static const struct timespec past_times[] = {{0, 0}, {1, 999999999}, {-1, 0}, {INT32_MIN, 0}};
static const struct timespec bad_times[] = {{0, -1}, {0, 1000000000}, {INT32_MAX, 1000000000}};

static bool has_passed(lock2_clock_t clock, struct timespec time) {
  return to_ns(lock2_deadline_after(clock, 0)) >= to_ns(time);
}

typedef struct attempt {
  subject_t *subject;
  const struct timespec *deadline;
  lock2_clock_t clock;
  int result;
} attempt_t;

static void make_attempt(void *argument) {
  attempt_t *attempt = argument;
  const way_t *way = attempt->subject->way;
  attempt->result = way->lock_until(attempt->subject, attempt->clock, attempt->deadline);
  if (attempt->result == 0) way->unlock(attempt->subject);
}

static int result_on_another_thread(subject_t *subject, lock2_clock_t clock, const struct timespec *deadline) {
  attempt_t attempt = {subject, deadline, clock, -1};
  run_threads(1, make_attempt, &attempt);
  return attempt.result;
}

static void expect_results_at_once(subject_t *subject, int if_past, int if_bad) {
  for (size_t clock = 0; clock < COUNT_OF(clocks); clock++) {
    for (size_t index = 0; index < COUNT_OF(past_times); index++) {
      assert_int_equal(result_on_another_thread(subject, clocks[clock], &past_times[index]), if_past);
    }
    for (size_t index = 0; index < COUNT_OF(bad_times); index++) {
      assert_int_equal(result_on_another_thread(subject, clocks[clock], &bad_times[index]), if_bad);
    }
  }
  assert_int_equal(result_on_another_thread(subject, 2, &past_times[0]), if_bad);
  assert_int_equal(result_on_another_thread(subject, -1, &past_times[0]), if_bad);
}

WAY_TEST(a_free_lock_is_taken_whatever_the_deadline) { expect_results_at_once(subject, 0, 0); }

WAY_TEST(a_held_lock_gives_etimedout_for_the_past_and_einval_for_nonsense) {
  block(subject);
  expect_results_at_once(subject, ETIMEDOUT, EINVAL);
  unblock(subject);
  check_as_new(subject);
}

WAY_TEST(a_wait_never_times_out_early) {
  block(subject);
  for (size_t index = 0; index < COUNT_OF(clocks); index++) {
    const struct timespec deadline = lock2_deadline_after(clocks[index], 15 * MILLISECOND);
    assert_int_equal(result_on_another_thread(subject, clocks[index], &deadline), ETIMEDOUT);
    assert_true(has_passed(clocks[index], deadline));
  }
  unblock(subject);
  check_as_new(subject);
}

WAY_TEST(distant_and_null_deadlines_wait_for_the_lock) {
  const struct timespec last = {(time_t)(sizeof(time_t) == 4 ? INT32_MAX : INT64_MAX), 999999999};
  for (size_t clock = 0; clock < COUNT_OF(clocks); clock++) {
    const struct timespec in_an_hour = lock2_deadline_after(clocks[clock], 3600 * SECOND);
    const struct timespec furthest = lock2_deadline_after(clocks[clock], INT64_MAX);
    const struct timespec *const deadlines[] = {NULL, &in_an_hour, &furthest, &last};
    for (size_t index = 0; index < COUNT_OF(deadlines); index++) {
      attempt_t attempt = {subject, deadlines[index], clocks[clock], -1};
      block(subject);
      const pthread_t waiter = start_asleep(make_attempt, &attempt);
      unblock(subject);
      join_thread(waiter);
      assert_int_equal(attempt.result, 0);
    }
  }
}

/* Waiters that time out and waiters that stay take turns in joining, so that each end of the line loses some. */
WAY_TEST(waiters_that_time_out_anywhere_in_line_strand_nobody) {
  attempt_t attempts[8];
  struct timespec deadlines[COUNT_OF(attempts)];
  pthread_t leavers[COUNT_OF(attempts)];
  pthread_t stayers[COUNT_OF(attempts)];
  block(subject);
  for (size_t index = 0; index < COUNT_OF(attempts); index++) {
    deadlines[index] = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, (int64_t)(5 + index * 3 % 8) * MILLISECOND);
    attempts[index] = (attempt_t){subject, &deadlines[index], LOCK2_CLOCK_MONOTONIC, -1};
    leavers[index] = start_thread(make_attempt, &attempts[index]);
    stayers[index] = start_thread(enter, subject);
  }
  join_threads(leavers, COUNT_OF(leavers));
  unblock(subject);
  join_threads(stayers, COUNT_OF(stayers));
  for (size_t index = 0; index < COUNT_OF(attempts); index++) assert_int_equal(attempts[index].result, ETIMEDOUT);
  check_as_new(subject);
}

WAY_TEST(a_timeout_that_races_the_unlock_swallows_no_wake_up) {
  uint64_t seed = 1;
  for (int round = 0; round < 60; round++) {
    const struct timespec deadline = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, MILLISECOND);
    attempt_t attempt = {subject, &deadline, LOCK2_CLOCK_MONOTONIC, -1};
    block(subject);
    const pthread_t threads[] = {start_thread(make_attempt, &attempt), start_thread(enter, subject)};
    sleep_ns(to_ns(deadline) - to_ns(lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, 0)) - 100 * MICROSECOND +
             random_below(&seed, 150 * MICROSECOND));
    unblock(subject);
    join_threads(threads, COUNT_OF(threads));
    assert_true(attempt.result == 0 || attempt.result == ETIMEDOUT);
  }
  check_as_new(subject);
}

TEST(deadline_after_adds_to_the_named_clock) {
  const int64_t spans[] = {0, 1, 999999999, SECOND, 86400 * SECOND, -MILLISECOND};
  for (size_t clock = 0; clock < COUNT_OF(clocks); clock++) {
    for (size_t index = 0; index < COUNT_OF(spans); index++) {
      const int64_t before = to_ns(lock2_deadline_after(clocks[clock], 0));
      const struct timespec time = lock2_deadline_after(clocks[clock], spans[index]);
      assert_true(time.tv_nsec >= 0 && time.tv_nsec < SECOND);
      assert_true(to_ns(time) - spans[index] >= before);
      assert_true(to_ns(time) - spans[index] <= to_ns(lock2_deadline_after(clocks[clock], 0)));
    }
  }
  const int64_t gap = (int64_t)time(NULL) - lock2_deadline_after(LOCK2_CLOCK_REALTIME, 0).tv_sec;
  assert_true(gap > -PATIENCE / SECOND && gap < PATIENCE / SECOND);
}

TEST(deadline_after_saturates) {
  assert_int_equal(to_ns(lock2_deadline_after(LOCK2_CLOCK_REALTIME, INT64_MIN)), 0);
  assert_int_equal(to_ns(lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, INT64_MIN)), 0);
  assert_true(lock2_deadline_after(LOCK2_CLOCK_REALTIME, INT64_MAX).tv_sec >= INT32_MAX);
  assert_true(lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, INT64_MAX).tv_sec >= INT32_MAX);
}

TEST(a_condition_wait_checks_its_deadline_and_keeps_the_mutex) {
  lock2_mutex_t mutex = LOCK2_MUTEX_INIT;
  lock2_cond_t cond = LOCK2_COND_INIT;
  lock2_mutex_lock(&mutex);
  for (size_t clock = 0; clock < COUNT_OF(clocks); clock++) {
    for (size_t index = 0; index < COUNT_OF(past_times); index++) {
      assert_int_equal(lock2_cond_wait_until(&cond, &mutex, clocks[clock], &past_times[index]), ETIMEDOUT);
    }
    for (size_t index = 0; index < COUNT_OF(bad_times); index++) {
      assert_int_equal(lock2_cond_wait_until(&cond, &mutex, clocks[clock], &bad_times[index]), EINVAL);
    }
    const struct timespec deadline = lock2_deadline_after(clocks[clock], 15 * MILLISECOND);
    assert_int_equal(lock2_cond_wait_until(&cond, &mutex, clocks[clock], &deadline), ETIMEDOUT);
    assert_true(has_passed(clocks[clock], deadline));
  }
  assert_int_equal(lock2_cond_wait_until(&cond, &mutex, 2, &past_times[0]), EINVAL);
  assert_false(lock2_mutex_trylock(&mutex));
  lock2_mutex_unlock(&mutex);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      WAY_CASES(a_free_lock_is_taken_whatever_the_deadline),
      WAY_CASES(a_held_lock_gives_etimedout_for_the_past_and_einval_for_nonsense),
      WAY_CASES(a_wait_never_times_out_early),
      WAY_CASES(distant_and_null_deadlines_wait_for_the_lock),
      WAY_CASES(waiters_that_time_out_anywhere_in_line_strand_nobody),
      WAY_CASES(a_timeout_that_races_the_unlock_swallows_no_wake_up),
      CASE(deadline_after_adds_to_the_named_clock),
      CASE(deadline_after_saturates),
      CASE(a_condition_wait_checks_its_deadline_and_keeps_the_mutex),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
