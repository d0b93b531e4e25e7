#include <stdio.h>
#include <string.h>

#include "suite.h"

static bool equal(lock2_spin_t one, lock2_spin_t other) { return memcmp(&one, &other, sizeof one) == 0; }

static const lock2_spin_t untouched = {1, 2, 3, 4};

static bool parses_as(const char *text, int result, lock2_spin_t expected) {
  lock2_spin_t schedule = untouched;
  errno = EDOM;
  if (lock2_spin_parse(text, &schedule) == result && equal(schedule, expected) && errno == EDOM) return true;
  fprintf(stderr, "misread: \"%s\"\n", text == NULL ? "(null)" : text);
  return false;
}

TEST(schedules_are_read_as_people_type_them) {
  const struct {
    const char *text;
    lock2_spin_t schedule;
  } cases[] = {
      {"off", {0, 0, 0, 0}},
      {"OFF", {0, 0, 0, 0}},
      {"0", {0, 0, 0, 0}},
      {"go", {0, 4, 30, 1}},
      {" Go\r\n", {0, 4, 30, 1}},
      {"4x30+1", {0, 4, 30, 1}},
      {"4 X 30 + 1", {0, 4, 30, 1}},
      {"4x30", {0, 4, 30, 0}},
      {"010x08", {0, 10, 8, 0}},
      {"1000x1000+100", {0, 1000, 1000, 100}},
      {"800ns", {800, 0, 0, 0}},
      {"5us", {5000, 0, 0, 0}},
      {"5 US", {5000, 0, 0, 0}},
      {"5\xc2\xb5s", {5000, 0, 0, 0}},
      {"\t5us+2 ", {5000, 0, 0, 2}},
      {"5\xce\xbcs", {5000, 0, 0, 0}},
      {"1ms", {1000000, 0, 0, 0}},
      {"0ns+3", {0, 0, 0, 3}},
      {"1000us+100", {1000000, 0, 0, 100}},
  };
  for (size_t index = 0; index < COUNT_OF(cases); index++) {
    assert_true(parses_as(cases[index].text, 0, cases[index].schedule));
  }
}

TEST(no_text_means_the_default_which_spins_by_time) {
  lock2_spin_t schedule;
  assert_int_equal(lock2_spin_parse("default", &schedule), 0);
  assert_true(schedule.nanoseconds != 0);
  assert_true(parses_as("Default ", 0, schedule));
  assert_true(parses_as("", 0, schedule));
  assert_true(parses_as("  ", 0, schedule));
  assert_true(parses_as(NULL, 0, schedule));
}

TEST(other_text_is_refused_and_changes_nothing) {
  const char *const malformed[] = {"fast", "of",     "offf", "go+1", "golang", "5",        "us",     "-5us", "5 5us",
                                   "5us+", "5us+-1", "4x",   "x30",  "4x30x1", "4x30+1+1", "5us,go", "\xff"};
  const char *const too_large[] = {"1001us",
                                   "1000001ns",
                                   "1001x1",
                                   "1x1001",
                                   "1x1+101",
                                   "2ms",
                                   "4295ms",
                                   "5s",
                                   "4294967297ns",
                                   "4294968us",
                                   "18446744073709551617x1"};
  for (size_t index = 0; index < COUNT_OF(malformed); index++)
    assert_true(parses_as(malformed[index], EINVAL, untouched));
  for (size_t index = 0; index < COUNT_OF(too_large); index++)
    assert_true(parses_as(too_large[index], EINVAL, untouched));
}

TEST(every_valid_schedule_is_read_back_as_it_was_set_or_written) {
  uint64_t seed = 1;
  for (int round = 0; round < 2000; round++) {
    lock2_spin_t schedule = {.yields = random_below(&seed, 101)};
    char text[64];
    if (round % 2 == 0) {
      schedule.nanoseconds = random_below(&seed, 1000001);
      snprintf(text, sizeof text, "%uns+%u", schedule.nanoseconds, schedule.yields);
    } else {
      schedule.rounds = 1 + random_below(&seed, 1000);
      schedule.pauses = random_below(&seed, 1001);
      snprintf(text, sizeof text, "%ux%u+%u", schedule.rounds, schedule.pauses, schedule.yields);
    }
    assert_true(parses_as(text, 0, schedule));
    assert_int_equal(lock2_spin_set(schedule), 0);
    assert_true(equal(lock2_spin_get(), schedule));
  }
}

TEST(an_invalid_schedule_is_refused_and_changes_nothing) {
  const lock2_spin_t invalid[] = {{1000001, 0, 0, 0}, {0, 1001, 0, 0}, {0, 1, 1001, 0},
                                  {0, 0, 0, 101},     {1, 1, 0, 0},    {1, 0, 1, 0}};
  const lock2_spin_t before = lock2_spin_get();
  for (size_t index = 0; index < COUNT_OF(invalid); index++) {
    assert_int_equal(lock2_spin_set(invalid[index]), EINVAL);
    assert_true(equal(lock2_spin_get(), before));
  }
}

static uint64_t failed_spins_in_one_wait(lock2_spin_t schedule) {
  lock2_mutex_t mutex = LOCK2_MUTEX_INIT;
  assert_int_equal(lock2_spin_set(schedule), 0);
  lock2_mutex_lock(&mutex);
  const lock2_counters_t before = lock2_counters_get();
  while (lock2_counters_get().parks == before.parks) {
    const struct timespec deadline = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, MILLISECOND);
    assert_int_equal(lock2_mutex_lock_until(&mutex, LOCK2_CLOCK_MONOTONIC, &deadline), ETIMEDOUT);
  }
  lock2_mutex_unlock(&mutex);
  return lock2_counters_get().failed_spins - before.failed_spins;
}

TEST(a_waiter_spins_unless_the_schedule_is_off) {
  assert_int_equal(failed_spins_in_one_wait((lock2_spin_t){0, 0, 0, 0}), 0);
  assert_true(failed_spins_in_one_wait((lock2_spin_t){0, 4, 30, 1}) > 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(schedules_are_read_as_people_type_them),
      CASE(no_text_means_the_default_which_spins_by_time),
      CASE(other_text_is_refused_and_changes_nothing),
      CASE(every_valid_schedule_is_read_back_as_it_was_set_or_written),
      CASE(an_invalid_schedule_is_refused_and_changes_nothing),
      CASE(a_waiter_spins_unless_the_schedule_is_off),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
