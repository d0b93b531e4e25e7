/* Waits that end in a longjmp from a signal handler, or in asynchronous cancellation. */
#define _POSIX_C_SOURCE 200809L

#include "gathering.h"
#include "interrupt.h"
#include "ways.h"

typedef enum { BY_JUMP, BY_CANCELLATION, MEANS } means_t;

static _Thread_local sigjmp_buf way_out;

static void jump_out(void *unused) {
  (void)unused;
  siglongjmp(way_out, 1);
}

static void call_abandonably(thread_function_t *function, void *argument) {
  if (sigsetjmp(way_out, 1) == 0) {
    CHECK(pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL) == 0);
    function(argument);
    check_failed(__FILE__, __LINE__, "the wait returned");
  }
  overwrite_stack();
}

static void enter_abandonably(void *subject) { call_abandonably(enter, subject); }

static void attend_abandonably(void *gathering) { call_abandonably(attend, gathering); }

static void abandon(pthread_t thread, means_t means) {
  if (means == BY_JUMP) {
    interrupt(thread, jump_out, NULL);
  } else {
    CHECK(pthread_cancel(thread) == 0);
  }
  join_thread(thread);
}

WAY_TEST(a_waiter_may_be_torn_from_any_place_in_line) {
  for (means_t means = 0; means < MEANS; means++) {
    for (size_t place = 0; place < 3; place++) {
      pthread_t others[2];
      block(subject);
      line_up(subject, others, place);
      const pthread_t victim = start_asleep(enter_abandonably, subject);
      await_naps_over();
      line_up(subject, &others[place], COUNT_OF(others) - place);
      abandon(victim, means);
      unblock(subject);
      join_threads(others, COUNT_OF(others));
      check_as_new(subject);
    }
  }
}

static void enter_and_stay_cancellable(void *subject) {
  if (sigsetjmp(way_out, 1) == 0) enter(subject);
  int state = PTHREAD_CANCEL_DISABLE;
  CHECK(pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &state) == 0 && state == PTHREAD_CANCEL_ENABLE);
}

WAY_TEST(a_jump_out_of_a_sleep_leaves_cancellation_enabled) {
  block(subject);
  abandon(start_asleep(enter_and_stay_cancellable, subject), BY_JUMP);
  unblock(subject);
}

WAY_TEST(a_waiter_may_be_torn_from_its_spin) {
  const lock2_spin_t before = lock2_spin_get();
  for (means_t means = 0; means < MEANS; means++) {
    assert_int_equal(lock2_spin_set((lock2_spin_t){.rounds = 1000, .pauses = 1000, .yields = 100}), 0);
    block(subject);
    const uint64_t attempts = lock2_counters_get().contended_attempts;
    const pthread_t victim = start_thread(enter_abandonably, subject);
    AWAIT(lock2_counters_get().contended_attempts != attempts);
    lock2_spin_set(before);
    abandon(victim, means);
    unblock(subject);
    check_as_new(subject);
  }
}

static void jump_out_after(void *event) {
  event_wait(event);
  jump_out(NULL);
}

WAY_TEST(a_waiter_that_jumps_out_after_the_unlock_strands_nobody) {
  event_t woken = {0};
  pthread_t other;
  block(subject);
  const pthread_t victim = start_asleep(enter_abandonably, subject);
  await_naps_over();
  line_up(subject, &other, 1);
  interrupt(victim, jump_out_after, &woken);
  unblock(subject);
  event_set(&woken);
  join_thread(victim);
  join_thread(other);
  check_as_new(subject);
}

WAY_TEST(a_reader_that_is_gone_fails_no_try_to_write) {
  lock2_rwlock_t *rwlock = &subject->rwlock;
  for (int upgrades = 0; upgrades < 2; upgrades++) {
    block(subject);
    abandon(start_asleep(enter_abandonably, subject), BY_JUMP);
    (upgrades ? lock2_rwlock_downgrade_to_upgradable : lock2_rwlock_wrunlock)(rwlock);
    assert_true((upgrades ? lock2_rwlock_tryupgrade : lock2_rwlock_trywrlock)(rwlock));
    unblock(subject);
  }
}

TEST(a_waiter_may_be_torn_from_a_condition_which_leaves_the_mutex_unlocked) {
  for (means_t means = 0; means < MEANS; means++) {
    gathering_t gathering = {0};
    abandon(start_asleep(attend_abandonably, &gathering), means);
    const pthread_t other = start_attending(&gathering, attend);
    lock2_cond_signal(&gathering.cond);
    join_thread(other);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      WAY_CASES(a_waiter_may_be_torn_from_any_place_in_line),
      WAY_CASES(a_waiter_may_be_torn_from_its_spin),
      WAY_CASES(a_jump_out_of_a_sleep_leaves_cancellation_enabled),
      WAY_CASES(a_waiter_that_jumps_out_after_the_unlock_strands_nobody),
      WAY_CASE(a_reader_that_is_gone_fails_no_try_to_write, reader),
      CASE(a_waiter_may_be_torn_from_a_condition_which_leaves_the_mutex_unlocked),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
