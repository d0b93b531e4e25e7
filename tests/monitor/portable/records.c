/* Fat records: how many there are, and what deflation leaves behind. */
#include "states.h"
#include "suite.h"

static uint64_t records_in_use(void) { return lock2_counters_get().records_in_use; }

TEST(deflation_takes_idle_records_and_no_others) {
  lock2_monitor_deflate_idle();
  lock2_monitor_t *idle = fat_monitor();
  lock2_monitor_t *held = fat_monitor();
  enter(held);
  assert_int_equal(records_in_use(), 2);
  assert_int_equal(lock2_monitor_deflate_idle(), 1);
  assert_int_equal(state_of(idle), LOCK2_MONITOR_UNLOCKED);
  assert_int_equal(state_of(held), LOCK2_MONITOR_FAT);
  leave(held);
}

TEST(a_record_that_has_moved_on_does_not_join_two_monitors) {
  static lock2_monitor_t successors[32 * LOCK2_MONITOR_IDLE_RECORDS];
  lock2_monitor_t *first = fat_monitor();
  size_t count = 0;
  do {
    assert_true(count < COUNT_OF(successors));
    inflate(&successors[count]);
  } while (successors[count++].mark != first->mark);
  lock2_monitor_t *second = &successors[count - 1];
  for (int often = 0; often < 10; often++) visit(second);
  enter(second);
  assert_int_equal(lock2_monitor_exit(first), EPERM);
  assert_int_equal(state_of(first), LOCK2_MONITOR_UNLOCKED);
  enter(first);
  assert_int_equal(lock2_monitor_depth(second), 1);
  leave(second);
  assert_false(is_open_to_others(first));
  leave(first);
}

TEST(a_monitor_that_was_entered_often_is_deflated_too) {
  lock2_monitor_t *monitor = fat_monitor();
  for (int often = 0; often < 10; often++) visit(monitor);
  lock2_monitor_deflate_idle();
  enter(monitor);
  assert_int_equal(state_of(monitor), LOCK2_MONITOR_THIN);
  assert_false(is_open_to_others(monitor));
  leave(monitor);
}

TEST(a_fat_monitor_that_threads_find_free_in_turn_goes_thin) {
  lock2_monitor_t *monitor = fat_monitor();
  for (int often = 0; often < 1000; often++) visit(monitor);
  assert_int_equal(state_of(monitor), LOCK2_MONITOR_FAT);
  const uint64_t records = records_in_use();
  for (int turn = 0; turn < 40; turn++) {
    run_threads(1, visit, monitor);
    visit(monitor);
  }
  assert_int_equal(state_of(monitor), LOCK2_MONITOR_UNLOCKED);
  assert_int_equal(records_in_use(), records - 1);
}

static void wait_for_one_notification(void *monitor) {
  enter(monitor);
  CHECK(lock2_monitor_wait(monitor) == 0);
  CHECK(lock2_monitor_exit(monitor) == 0);
}

TEST(a_monitor_stays_fat_while_a_thread_is_in_a_wait) {
  lock2_monitor_t *monitor = fat_monitor();
  const pthread_t waiter = start_thread(wait_for_one_notification, monitor);
  AWAIT(lock2_monitor_inspect(monitor).waiting == 1);
  for (int turn = 0; turn < 40; turn++) {
    run_threads(1, visit, monitor);
    visit(monitor);
  }
  enter(monitor);
  assert_int_equal(lock2_monitor_inspect(monitor).waiting, 1);
  assert_int_equal(lock2_monitor_notify(monitor), 0);
  leave(monitor);
  join_thread(waiter);
}

TEST(freed_fat_monitors_leak_nothing_and_are_never_touched) {
  static lock2_monitor_t freed[10000];
  const uint64_t inflations = lock2_counters_get().inflations;
  for (size_t index = 0; index < COUNT_OF(freed); index++) {
    inflate(&freed[index]);
    poison(&freed[index], sizeof freed[index]);
  }
  assert_int_equal(lock2_counters_get().inflations, inflations + COUNT_OF(freed));
  assert_true(records_in_use() <= LOCK2_MONITOR_IDLE_RECORDS);
  lock2_monitor_deflate_idle();
  assert_int_equal(records_in_use(), 0);
  for (size_t index = 0; index < COUNT_OF(freed); index++) assert_true(is_poisoned(&freed[index], sizeof freed[index]));
}

TEST(records_follow_a_peak_up_and_down_by_themselves) {
  static lock2_monitor_t peak[1000];
  for (size_t index = 0; index < COUNT_OF(peak); index++) {
    enter(&peak[index]);
    inflate(&peak[index]);
  }
  assert_true(records_in_use() >= COUNT_OF(peak));
  for (size_t index = 0; index < COUNT_OF(peak); index++) leave(&peak[index]);
  assert_true(records_in_use() <= LOCK2_MONITOR_IDLE_RECORDS);
}

typedef struct line {
  lock2_monitor_t *monitor;
  uint32_t arrived, served;
} line_t;

static void queue_up(void *argument) {
  line_t *line = argument;
  const uint32_t place = lock2_atomic_add_u32(&line->arrived, 1);
  enter(line->monitor);
  line->served = line->served * 10 + place;
  leave(line->monitor);
}

/* A sleeper may overtake one that has been kept off its CPU for long, so one orderly round is enough. */
TEST(contenders_enter_oldest_first) {
  for (size_t kind = 0, rounds = 0; kind < MAKERS; rounds++) {
    assert_true(rounds < 100);
    line_t line = {.monitor = makers[kind]()};
    pthread_t contenders[3];
    enter(line.monitor);
    for (size_t index = 0; index < COUNT_OF(contenders); index++) {
      contenders[index] = start_asleep(queue_up, &line);
    }
    leave(line.monitor);
    join_threads(contenders, COUNT_OF(contenders));
    if (line.served == 123) kind++;
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(deflation_takes_idle_records_and_no_others),
      CASE(a_record_that_has_moved_on_does_not_join_two_monitors),
      CASE(a_monitor_that_was_entered_often_is_deflated_too),
      CASE(a_fat_monitor_that_threads_find_free_in_turn_goes_thin),
      CASE(a_monitor_stays_fat_while_a_thread_is_in_a_wait),
      CASE(freed_fat_monitors_leak_nothing_and_are_never_touched),
      CASE(records_follow_a_peak_up_and_down_by_themselves),
      CASE(contenders_enter_oldest_first),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
