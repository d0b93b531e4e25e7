/* What each call does, in every state. */
#include <string.h>

#include "states.h"
#include "suite.h"

static const struct timespec past = {0, 0};
static const struct timespec malformed = {0, -1};

static bool is_same(lock2_monitor_snapshot_t a, lock2_monitor_snapshot_t b) {
  return a.state == b.state && a.owner == b.owner && a.depth == b.depth && a.biased_to == b.biased_to &&
         a.entering == b.entering && a.waiting == b.waiting;
}

TEST(only_the_last_exit_lets_others_in) {
  const uint32_t depths[] = {1, 2, 32, 33, 100};
  for (size_t index = 0; index < COUNT_OF(depths); index++) {
    FOR_EACH_KIND(monitor) {
      for (uint32_t depth = 1; depth <= depths[index]; depth++) {
        assert_true(depth % 2 ? lock2_monitor_try_enter(monitor) : lock2_monitor_enter(monitor) == 0);
        assert_int_equal(lock2_monitor_depth(monitor), depth);
      }
      assert_false(is_open_to_others(monitor));
      for (uint32_t depth = depths[index]; depth > 1; depth--) leave(monitor);
      assert_true(lock2_monitor_held(monitor));
      assert_false(is_open_to_others(monitor));
      leave(monitor);
      assert_false(lock2_monitor_held(monitor));
      assert_true(is_open_to_others(monitor));
    }
  }
}

static void check_owner_calls_are_refused(lock2_monitor_t *monitor) {
  const lock2_monitor_snapshot_t before = lock2_monitor_inspect(monitor);
  assert_false(lock2_monitor_held(monitor));
  assert_int_equal(lock2_monitor_exit(monitor), EPERM);
  assert_int_equal(lock2_monitor_wait(monitor), EPERM);
  assert_int_equal(lock2_monitor_notify(monitor), EPERM);
  assert_int_equal(lock2_monitor_notify_all(monitor), EPERM);
  assert_true(is_same(lock2_monitor_inspect(monitor), before));
}

TEST(calls_on_an_idle_monitor_are_refused_and_change_nothing) {
  FOR_EACH_KIND(monitor) {
    check_owner_calls_are_refused(monitor);
    visit(monitor);
    check_owner_calls_are_refused(monitor);
  }
}

TEST(calls_on_anothers_monitor_are_refused_and_change_nothing) {
  FOR_EACH_KIND(monitor) {
    holder_t holder;
    start_holder(&holder, monitor);
    check_owner_calls_are_refused(monitor);
    const pthread_t contender = start_asleep(visit, monitor);
    check_owner_calls_are_refused(monitor);
    assert_true(lock2_monitor_inspect(monitor).owner == holder.name);
    finish_holder(&holder);
    join_thread(contender);
  }
}

TEST(recursion_overflow_is_refused_and_changes_nothing) {
  lock2_monitor_t *monitors[] = {fresh_monitor(), thin_monitor()};
  for (size_t index = 0; index < COUNT_OF(monitors); index++) {
    lock2_monitor_t *monitor = monitors[index];
    for (uint32_t depth = 0; depth < LOCK2_MONITOR_MAX_DEPTH; depth++) enter(monitor);
    assert_int_equal(lock2_monitor_enter(monitor), EAGAIN);
    assert_false(lock2_monitor_try_enter(monitor));
    assert_int_equal(lock2_monitor_depth(monitor), LOCK2_MONITOR_MAX_DEPTH);
    for (uint32_t depth = 0; depth < LOCK2_MONITOR_MAX_DEPTH; depth++) leave(monitor);
    assert_true(is_open_to_others(monitor));
  }
}

TEST(a_free_monitor_is_entered_whatever_the_deadline) {
  FOR_EACH_KIND(monitor) {
    run_threads(1, visit, monitor);
    assert_int_equal(lock2_monitor_enter_until(monitor, LOCK2_CLOCK_REALTIME, &past), 0);
    assert_int_equal(lock2_monitor_enter_until(monitor, LOCK2_CLOCK_REALTIME, &malformed), 0);
    leave(monitor);
    leave(monitor);
  }
}

TEST(an_entry_gives_up_at_its_deadline_and_leaves_no_trace) {
  FOR_EACH_KIND(monitor) {
    holder_t holder;
    start_holder(&holder, monitor);
    assert_int_equal(lock2_monitor_enter_until(monitor, LOCK2_CLOCK_MONOTONIC, &malformed), EINVAL);
    assert_int_equal(lock2_monitor_enter_until(monitor, LOCK2_CLOCK_MONOTONIC, &past), ETIMEDOUT);
    const struct timespec soon = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, 5 * MILLISECOND);
    assert_int_equal(lock2_monitor_enter_until(monitor, LOCK2_CLOCK_MONOTONIC, &soon), ETIMEDOUT);
    assert_true(clock_ns(LOCK2_CLOCK_MONOTONIC) >= to_ns(soon));
    assert_int_equal(lock2_monitor_inspect(monitor).entering, 0);
    finish_holder(&holder);
    lock2_monitor_deflate_idle();
    assert_int_equal(lock2_counters_get().records_in_use, 0);
    assert_true(is_open_to_others(monitor));
  }
}

TEST(a_holder_keeps_its_depth_when_a_contender_inflates) {
  FOR_EACH_KIND(monitor) {
    enter(monitor);
    enter(monitor);
    const pthread_t contender = start_asleep(visit, monitor);
    const lock2_monitor_snapshot_t expected = {
        .state = LOCK2_MONITOR_FAT, .owner = lock2_monitor_thread(), .depth = 2, .entering = 1};
    assert_true(is_same(lock2_monitor_inspect(monitor), expected));
    assert_int_equal(lock2_monitor_notify(monitor), 0);
    visit(monitor);
    assert_true(is_same(lock2_monitor_inspect(monitor), expected));
    leave(monitor);
    leave(monitor);
    join_thread(contender);
  }
}

typedef struct room {
  lock2_monitor_t *monitor;
  unsigned arrivals, tickets, departures;
} room_t;

static void wait_for_a_ticket(void *argument) {
  room_t *room = argument;
  for (int depth = 0; depth < 3; depth++) enter(room->monitor);
  const unsigned place = room->arrivals++;
  CHECK(lock2_monitor_wait(room->monitor) == 0);
  CHECK(place < room->tickets);
  CHECK(lock2_monitor_depth(room->monitor) == 3);
  room->departures++;
  for (int depth = 0; depth < 3; depth++) leave(room->monitor);
}

TEST(notify_wakes_the_oldest_waiter_and_notify_all_the_rest_at_their_depth) {
  FOR_EACH_KIND(monitor) {
    room_t room = {.monitor = monitor};
    pthread_t waiters[3];
    for (uint32_t index = 0; index < COUNT_OF(waiters); index++) {
      waiters[index] = start_thread(wait_for_a_ticket, &room);
      AWAIT(lock2_monitor_inspect(monitor).waiting == index + 1);
      await_others_asleep();
    }
    lock2_monitor_deflate_idle();
    enter(monitor);
    room.tickets = 1;
    assert_int_equal(lock2_monitor_notify(monitor), 0);
    leave(monitor);
    join_thread(waiters[0]);

    enter(monitor);
    assert_int_equal(lock2_monitor_inspect(monitor).waiting, 2);
    room.tickets = 3;
    assert_int_equal(lock2_monitor_notify_all(monitor), 0);
    leave(monitor);
    join_threads(waiters + 1, 2);
    assert_int_equal(room.departures, 3);
  }
}

TEST(a_wait_that_fails_returns_holding_every_level) {
  FOR_EACH_KIND(monitor) {
    enter(monitor);
    enter(monitor);
    assert_int_equal(lock2_monitor_wait_until(monitor, LOCK2_CLOCK_MONOTONIC, &malformed), EINVAL);
    const struct timespec soon = lock2_deadline_after(LOCK2_CLOCK_REALTIME, 2 * MILLISECOND);
    assert_int_equal(lock2_monitor_wait_until(monitor, LOCK2_CLOCK_REALTIME, &soon), ETIMEDOUT);
    assert_int_equal(lock2_monitor_depth(monitor), 2);
    assert_false(is_open_to_others(monitor));
    leave(monitor);
    leave(monitor);
  }
}

TEST(a_notify_with_no_waiter_is_counted_and_inflates_nothing) {
  FOR_EACH_KIND(monitor) {
    const lock2_counters_t before = lock2_counters_get();
    enter(monitor);
    assert_int_equal(lock2_monitor_notify_all(monitor), 0);
    leave(monitor);
    assert_int_equal(lock2_counters_get().empty_notifications, before.empty_notifications + 1);
    assert_int_equal(lock2_counters_get().inflations, before.inflations);
  }
}

TEST(a_snapshot_prints_as_one_line_that_fits) {
  char line[LOCK2_MONITOR_LINE];
  const lock2_monitor_snapshot_t fat = {LOCK2_MONITOR_FAT, 2, 0xab, 0, 3, 4};
  lock2_monitor_format(&fat, line, sizeof line);
  assert_true(strcmp(line, "fat owner=0xab depth=2 entering=3 waiting=4 biased_to=0") == 0);
  const lock2_monitor_snapshot_t longest = {-1, UINT32_MAX, UINTPTR_MAX, UINTPTR_MAX, UINT32_MAX, UINT32_MAX};
  assert_true(lock2_monitor_format(&longest, line, sizeof line) < LOCK2_MONITOR_LINE - 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(only_the_last_exit_lets_others_in),
      CASE(calls_on_an_idle_monitor_are_refused_and_change_nothing),
      CASE(calls_on_anothers_monitor_are_refused_and_change_nothing),
      CASE(recursion_overflow_is_refused_and_changes_nothing),
      CASE(a_free_monitor_is_entered_whatever_the_deadline),
      CASE(an_entry_gives_up_at_its_deadline_and_leaves_no_trace),
      CASE(a_holder_keeps_its_depth_when_a_contender_inflates),
      CASE(notify_wakes_the_oldest_waiter_and_notify_all_the_rest_at_their_depth),
      CASE(a_wait_that_fails_returns_holding_every_level),
      CASE(a_notify_with_no_waiter_is_counted_and_inflates_nothing),
      CASE(a_snapshot_prints_as_one_line_that_fits),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
