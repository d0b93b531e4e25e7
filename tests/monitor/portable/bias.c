/* Biases: who gets one, how it ends, and when it is given up. */
#include "states.h"
#include "suite.h"

static void need_bias(void) {
  use_many_fresh_monitors(NULL);
  if (!can_bias()) skip();
}

TEST(a_bias_lasts_through_entries_and_notifies) {
  need_bias();
  const uint64_t revocations = lock2_counters_get().revocations;
  lock2_monitor_t *monitor = fresh_monitor();
  assert_int_equal(state_of(monitor), LOCK2_MONITOR_BIASABLE);
  visit(monitor);
  const uint64_t mark = monitor->mark;
  for (int depth = 0; depth < 1000; depth++) enter(monitor);
  assert_int_equal(lock2_monitor_notify(monitor), 0);
  assert_false(is_open_to_others(monitor));
  assert_true(monitor->mark == mark);
  for (int depth = 0; depth < 1000; depth++) leave(monitor);
  assert_true(lock2_monitor_inspect(monitor).biased_to == lock2_monitor_thread());
  assert_int_equal(lock2_counters_get().revocations, revocations);
}

TEST(the_bias_of_a_blocked_thread_is_revoked_to_thin) {
  need_bias();
  lock2_monitor_t *monitor = fresh_monitor();
  visit(monitor);
  const lock2_counters_t before = lock2_counters_get();
  holder_t holder;
  start_holder(&holder, monitor);
  assert_int_equal(state_of(monitor), LOCK2_MONITOR_THIN);
  finish_holder(&holder);
  assert_int_equal(state_of(monitor), LOCK2_MONITOR_UNLOCKED);
  assert_int_equal(lock2_counters_get().revocations, before.revocations + 1);
  assert_int_equal(lock2_counters_get().inflations, before.inflations);
}

TEST(the_bias_of_a_thread_that_has_ended_is_revoked) {
  need_bias();
  lock2_monitor_t *monitor = fresh_monitor();
  run_threads(1, visit, monitor);
  assert_int_equal(state_of(monitor), LOCK2_MONITOR_BIASED);
  assert_true(lock2_monitor_try_enter(monitor));
  assert_int_equal(state_of(monitor), LOCK2_MONITOR_THIN);
  leave(monitor);
}

/* The second half of an inline exit, as if the thread had been preempted after reading the mark. */
TEST(an_exit_that_misses_the_revocation_still_wakes_the_contenders) {
  need_bias();
  lock2_monitor_t *monitor = fresh_monitor();
  enter(monitor);
  lock2_bias_t *bias = (lock2_bias_t *)(uintptr_t)(monitor->mark - LOCK2_MARK_BIASED);
  const pthread_t contenders[] = {start_asleep(visit, monitor), start_asleep(visit, monitor)};
  lock2_bias_leave(bias, lock2_bias_hold(bias, monitor));
  join_threads(contenders, COUNT_OF(contenders));
  assert_true(is_open_to_others(monitor));
}

TEST(a_thread_can_hold_more_monitors_than_its_bias_has_room_for) {
  static lock2_monitor_t monitors[4 << LOCK2_BIAS_HOLD_BITS];
  for (size_t index = 0; index < COUNT_OF(monitors); index++) visit(&monitors[index]);
  for (size_t index = 0; index < COUNT_OF(monitors); index++) enter(&monitors[index]);
  for (size_t index = 0; index < COUNT_OF(monitors); index++) {
    assert_int_equal(lock2_monitor_depth(&monitors[index]), 1);
    leave(&monitors[index]);
    assert_int_equal(lock2_monitor_exit(&monitors[index]), EPERM);
  }
}

static lock2_monitor_t handed_over[1000];

static void consume(void *argument) {
  (void)argument;
  for (size_t index = 0; index < COUNT_OF(handed_over); index++) visit(&handed_over[index]);
}

TEST(handing_monitors_over_stops_biasing_for_a_while_and_spares_private_ones) {
  need_bias();
  lock2_monitor_t *unshared = fresh_monitor();
  visit(unshared);
  consume(NULL);
  run_threads(1, consume, NULL);
  assert_false(can_bias());
  enter(unshared);
  assert_int_equal(state_of(unshared), LOCK2_MONITOR_BIASED);
  assert_false(is_open_to_others(unshared));
  leave(unshared);
  use_many_fresh_monitors(NULL);
  assert_true(can_bias());
}

TEST(with_biasing_off_monitors_start_thin) {
  lock2_monitor_allow_bias(false);
  lock2_monitor_t *monitor = fresh_monitor();
  enter(monitor);
  lock2_monitor_allow_bias(true);
  assert_int_equal(state_of(monitor), LOCK2_MONITOR_THIN);
  leave(monitor);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(a_bias_lasts_through_entries_and_notifies),
      CASE(the_bias_of_a_blocked_thread_is_revoked_to_thin),
      CASE(the_bias_of_a_thread_that_has_ended_is_revoked),
      CASE(an_exit_that_misses_the_revocation_still_wakes_the_contenders),
      CASE(a_thread_can_hold_more_monitors_than_its_bias_has_room_for),
      CASE(handing_monitors_over_stops_biasing_for_a_while_and_spares_private_ones),
      CASE(with_biasing_off_monitors_start_thin),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
