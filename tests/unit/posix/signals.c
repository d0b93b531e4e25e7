#define _POSIX_C_SOURCE 200809L
#include "gathering.h"
#include "interrupt.h"
#include "ways.h"

static void do_nothing(void *unused) { (void)unused; }

static void enter_and_keep_errno(void *subject) {
  errno = EDOM;
  enter(subject);
  CHECK(errno == EDOM);
}

WAY_TEST(signals_neither_end_a_wait_nor_change_errno) {
  block(subject);
  const pthread_t waiter = start_asleep(enter_and_keep_errno, subject);
  for (int round = 0; round < 20; round++) interrupt(waiter, do_nothing, NULL);
  assert_int_equal(lock2_atomic_load_u64(&subject->entries), 0);
  unblock(subject);
  join_thread(waiter);
}

TEST(signals_do_not_end_a_condition_wait) {
  gathering_t gathering = {0};
  const pthread_t waiter = start_attending(&gathering, attend);
  for (int round = 0; round < 20; round++) interrupt(waiter, do_nothing, NULL);
  assert_int_equal(read_under(&gathering.mutex, &gathering.woken), 0);
  lock2_cond_signal(&gathering.cond);
  join_thread(waiter);
}

static event_t timed_out;
static event_t storm_is_over;

static void time_out_in_a_storm(void *argument) {
  subject_t *subject = argument;
  const struct timespec deadline = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, 20 * MILLISECOND);
  CHECK(subject->way->lock_until(subject, LOCK2_CLOCK_MONOTONIC, &deadline) == ETIMEDOUT);
  CHECK(now_ns() >= to_ns(deadline));
  event_set(&timed_out);
  event_wait(&storm_is_over);
}

WAY_TEST(signals_neither_hasten_nor_put_off_a_timeout) {
  timed_out = storm_is_over = (event_t){0};
  block(subject);
  const pthread_t waiter = start_thread(time_out_in_a_storm, subject);
  while (!event_is_set(&timed_out)) interrupt(waiter, do_nothing, NULL);
  event_set(&storm_is_over);
  join_thread(waiter);
  unblock(subject);
}

static event_t got_in;

static void lock_in_a_storm(void *mutex) {
  lock2_mutex_lock(mutex);
  lock2_mutex_unlock(mutex);
  event_set(&got_in);
  event_wait(&storm_is_over);
}

/* A fork can leave the hints telling of waiters that no longer exist. */
TEST(signals_do_not_keep_a_thread_behind_stale_hints) {
  got_in = storm_is_over = (event_t){0};
  lock2_mutex_t mutex = {.hints = {.turnstile = 0x55, .tickets = 0x550000}};
  lock2_mutex_lock(&mutex);
  const pthread_t waiter = start_asleep(lock_in_a_storm, &mutex);
  lock2_mutex_unlock(&mutex);
  AWAIT((interrupt(waiter, do_nothing, NULL), event_is_set(&got_in)));
  event_set(&storm_is_over);
  join_thread(waiter);
}

WAY_TEST(a_handler_may_wait_for_one_lock_while_its_thread_waits_for_another) {
  for (int outer_first = 0; outer_first < 2; outer_first++) {
    subject_t inner = {.way = subject->way};
    block(subject);
    block(&inner);
    const pthread_t waiter = start_asleep(enter, subject);
    await_naps_over();
    const uint64_t parks = lock2_counters_get().parks;
    interrupt(waiter, enter, &inner);
    AWAIT(lock2_counters_get().parks != parks);
    if (outer_first) unblock(subject);
    unblock(&inner);
    AWAIT(lock2_atomic_load_u64(&inner.entries) == 1);
    if (!outer_first) unblock(subject);
    join_thread(waiter);
  }
  assert_int_equal(subject->entries, 2);
}

/* As a garbage collector stops a thread. */
static void stay_stopped(void *resumed) { event_wait(resumed); }

typedef struct stopped {
  pthread_t thread;
  event_t resumed;
} stopped_t;

/* If it sleeps on a mutex, or on a rwlock's mutex for writers, the next release is kept for it. */
static void stop_a_starving_head(subject_t *subject, stopped_t *head) {
  block(subject);
  *head = (stopped_t){.thread = start_asleep(enter, subject)};
  await_naps_over();
  pretend_starving(subject);
  interrupt(head->thread, stay_stopped, &head->resumed);
}

static void resume(subject_t *subject, stopped_t *head) {
  event_set(&head->resumed);
  join_thread(head->thread);
  check_as_new(subject);
}

/* The first unlock may wake the stopped one. */
WAY_TEST(sleepers_get_past_a_stopped_waiter_at_the_next_contention) {
  stopped_t head;
  pthread_t others[4];
  stop_a_starving_head(subject, &head);
  line_up(subject, others, COUNT_OF(others) - 1);
  unblock(subject);
  block(subject);
  line_up(subject, &others[COUNT_OF(others) - 1], 1);
  unblock(subject);
  join_threads(others, COUNT_OF(others));
  assert_int_equal(lock2_atomic_load_u64(&subject->entries), COUNT_OF(others));
  resume(subject, &head);
}

WAY_TEST(newcomers_get_past_a_stopped_waiter) {
  stopped_t head;
  stop_a_starving_head(subject, &head);
  unblock(subject);
  assert_true(subject->way->trylock(subject));
  subject->way->unlock(subject);
  block(subject);
  unblock(subject);
  const uint64_t parks = lock2_counters_get().parks;
  for (int round = 0; round < 100; round++) enter(subject);
  assert_true(lock2_counters_get().parks - parks < 10);
  resume(subject, &head);
}

WAY_TEST(a_short_wait_takes_a_free_lock_that_a_stopped_waiter_asked_for) {
  stopped_t head;
  stop_a_starving_head(subject, &head);
  unblock(subject);
  const struct timespec deadline = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, 2 * MILLISECOND);
  const int error = subject->way->lock_until(subject, LOCK2_CLOCK_MONOTONIC, &deadline);
  if (error == 0) subject->way->unlock(subject);
  resume(subject, &head);
  assert_int_equal(error, 0);
}

TEST(a_broadcast_does_not_wait_for_a_stopped_waiter) {
  gathering_t gathering = {0};
  pthread_t threads[3];
  event_t resumed = {0};
  gather(&gathering, threads, COUNT_OF(threads));
  interrupt(threads[0], stay_stopped, &resumed);
  lock2_cond_broadcast(&gathering.cond);
  poison(&gathering.cond, sizeof gathering.cond);
  join_threads(&threads[1], COUNT_OF(threads) - 1);
  event_set(&resumed);
  join_thread(threads[0]);
  assert_true(is_poisoned(&gathering.cond, sizeof gathering.cond));
}

static void be_cancelled_afterwards(void) {
  pthread_testcancel();
  check_failed(__FILE__, __LINE__, "the cancellation was lost");
}

static void enter_with_cancellation_pending(void *subject) {
  pthread_cancel(pthread_self());
  enter(subject);
  be_cancelled_afterwards();
}

WAY_TEST(locking_is_not_a_cancellation_point) {
  block(subject);
  const pthread_t waiter = start_asleep(enter_with_cancellation_pending, subject);
  unblock(subject);
  join_thread(waiter);
  assert_int_equal(subject->entries, 1);
}

static void attend_with_cancellation_pending(void *gathering) {
  pthread_cancel(pthread_self());
  attend(gathering);
  be_cancelled_afterwards();
}

TEST(a_condition_wait_is_not_a_cancellation_point) {
  gathering_t gathering = {0};
  const pthread_t waiter = start_asleep(attend_with_cancellation_pending, &gathering);
  lock2_cond_signal(&gathering.cond);
  join_thread(waiter);
  assert_int_equal(gathering.woken, 1);
}

/* A writer that waits for readers is no mere waiter: as in glibc, it keeps others out while it is stopped. */
#define CASES_OF_A_STOPPED_WAITER(test)                                                                  \
  WAY_CASE(test, mutex), WAY_CASE(test, small_mutex), WAY_CASE(test, recursive), WAY_CASE(test, writer), \
      WAY_CASE(test, reader)

int main(void) {
  const struct CMUnitTest tests[] = {
      WAY_CASES(signals_neither_end_a_wait_nor_change_errno),
      CASE(signals_do_not_end_a_condition_wait),
      WAY_CASES(signals_neither_hasten_nor_put_off_a_timeout),
      CASE(signals_do_not_keep_a_thread_behind_stale_hints),
      WAY_CASES(a_handler_may_wait_for_one_lock_while_its_thread_waits_for_another),
      CASES_OF_A_STOPPED_WAITER(sleepers_get_past_a_stopped_waiter_at_the_next_contention),
      CASES_OF_A_STOPPED_WAITER(newcomers_get_past_a_stopped_waiter),
      CASES_OF_A_STOPPED_WAITER(a_short_wait_takes_a_free_lock_that_a_stopped_waiter_asked_for),
      CASE(a_broadcast_does_not_wait_for_a_stopped_waiter),
      WAY_CASES(locking_is_not_a_cancellation_point),
      CASE(a_condition_wait_is_not_a_cancellation_point),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
