/* The counters and the contention hooks. */
#include <string.h>

#include "gathering.h"
#include "ways.h"

enum { TOKEN = 0x5eed };

/* What the hooks were told about one lock. The counts are atomic. */
typedef struct journal {
  const void *lock;
  uint32_t begun;
  uint32_t acquired;
  uint32_t failed;
  uint32_t released;
} journal_t;

static uint64_t note_begin(void *context, const void *lock) {
  journal_t *journal = context;
  CHECK(lock == journal->lock);
  lock2_atomic_add_u32(&journal->begun, 1);
  return TOKEN;
}

static void note_end(void *context, const void *lock, uint64_t token, bool acquired) {
  journal_t *journal = context;
  CHECK(lock == journal->lock && token == TOKEN);
  lock2_atomic_add_u32(acquired ? &journal->acquired : &journal->failed, 1);
}

static void note_release(void *context, const void *lock) {
  journal_t *journal = context;
  CHECK(lock == journal->lock);
  lock2_atomic_add_u32(&journal->released, 1);
}

static lock2_hooks_t hooks_for(journal_t *journal) {
  return (lock2_hooks_t){
      .wait_begin = note_begin, .wait_end = note_end, .contended_release = note_release, .context = journal};
}

static void wait_once(subject_t *subject) {
  block(subject);
  const pthread_t waiter = start_asleep(enter, subject);
  unblock(subject);
  join_thread(waiter);
}

WAY_TEST(uncontended_calls_count_nothing_and_call_no_hook) {
  journal_t journal = {.lock = subject};
  const lock2_hooks_t hooks = hooks_for(&journal);
  const lock2_counters_t before = lock2_counters_get();
  lock2_hooks_set(&hooks);
  for (int round = 0; round < 100; round++) enter(subject);
  lock2_hooks_set(NULL);
  const lock2_counters_t after = lock2_counters_get();
  assert_int_equal(memcmp(&before, &after, sizeof before), 0);
  assert_int_equal(journal.begun + journal.acquired + journal.failed + journal.released, 0);
}

WAY_TEST(a_wait_is_counted_once_and_outlives_its_thread) {
  const lock2_counters_t before = lock2_counters_get();
  wait_once(subject);
  const lock2_counters_t after = lock2_counters_get();
  assert_int_equal(after.contended_attempts - before.contended_attempts, 1);
  assert_true(after.parks > before.parks);
  assert_int_equal(after.notifications, before.notifications);
}

WAY_TEST(the_hooks_see_a_wait_begin_and_end_and_the_release_between) {
  journal_t journal = {.lock = subject};
  const lock2_hooks_t hooks = hooks_for(&journal);
  lock2_hooks_set(&hooks);
  wait_once(subject);
  lock2_hooks_set(NULL);
  assert_int_equal(journal.begun, 1);
  assert_int_equal(journal.acquired, 1);
  assert_int_equal(journal.failed, 0);
  assert_true(journal.released >= 1);
}

static void time_out(void *argument) {
  subject_t *subject = argument;
  const struct timespec deadline = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, 2 * MILLISECOND);
  CHECK(subject->way->lock_until(subject, LOCK2_CLOCK_MONOTONIC, &deadline) == ETIMEDOUT);
}

WAY_TEST(the_hooks_see_a_timeout_end_without_the_lock) {
  journal_t journal = {.lock = subject};
  const lock2_hooks_t hooks = hooks_for(&journal);
  block(subject);
  lock2_hooks_set(&hooks);
  while (journal.begun == 0) run_threads(1, time_out, subject);
  unblock(subject);
  lock2_hooks_set(NULL);
  assert_int_equal(journal.failed, 1);
  assert_int_equal(journal.acquired, 0);
  /* A lock does not count its sleepers, so it cannot tell that the last has left. */
  assert_true(journal.released <= 1);
}

WAY_TEST(a_wait_ends_under_the_hooks_that_it_began_under) {
  journal_t journal = {.lock = subject};
  const lock2_hooks_t first = hooks_for(&journal);
  const lock2_hooks_t all_null = {0};
  assert_true(lock2_hooks_set(&first) == NULL);
  block(subject);
  const pthread_t waiter = start_asleep(enter, subject);
  assert_true(lock2_hooks_set(&all_null) == &first);
  unblock(subject);
  join_thread(waiter);
  wait_once(subject);
  assert_true(lock2_hooks_set(NULL) == &all_null);
  assert_int_equal(journal.acquired, 1);
  assert_int_equal(journal.released, 0);
}

TEST(notifications_count_the_waiters_woken_and_are_not_contention) {
  gathering_t gathering = {0};
  journal_t journal = {.lock = &gathering.mutex};
  const lock2_hooks_t hooks = hooks_for(&journal);
  pthread_t threads[5];
  lock2_hooks_set(&hooks);
  gather(&gathering, threads, COUNT_OF(threads));
  const uint64_t before = lock2_counters_get().notifications;
  lock2_cond_signal(&gathering.cond);
  join_thread(threads[0]);
  assert_int_equal(lock2_counters_get().notifications - before, 1);
  lock2_cond_broadcast(&gathering.cond);
  lock2_cond_signal(&gathering.cond);
  join_threads(&threads[1], COUNT_OF(threads) - 1);
  lock2_hooks_set(NULL);
  assert_int_equal(lock2_counters_get().notifications - before, COUNT_OF(threads));
}

/* The waiter has parked, so the unlock cannot miss its flag. */
WAY_TEST(a_sleeper_is_woken_by_the_unlock_and_not_by_its_timer) {
  const uint64_t before = lock2_counters_get().rescues;
  for (int round = 0; round < 20; round++) wait_once(subject);
  assert_true(lock2_counters_get().rescues - before <= 5);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      WAY_CASES(uncontended_calls_count_nothing_and_call_no_hook),
      WAY_CASES(a_wait_is_counted_once_and_outlives_its_thread),
      WAY_CASES(the_hooks_see_a_wait_begin_and_end_and_the_release_between),
      WAY_CASES(the_hooks_see_a_timeout_end_without_the_lock),
      WAY_CASE(a_wait_ends_under_the_hooks_that_it_began_under, mutex),
      CASE(notifications_count_the_waiters_woken_and_are_not_contention),
      WAY_CASES(a_sleeper_is_woken_by_the_unlock_and_not_by_its_timer),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
