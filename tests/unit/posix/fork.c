#define _GNU_SOURCE
#include <unistd.h>

#include "child.h"
#include "gathering.h"
#include "ways.h"

static void unblock_and_contend(void *subject) {
  unblock(subject);
  check_as_new(subject);
}

static void contend_and_unblock(void *argument) {
  subject_t *subject = argument;
  const pthread_t waiter = start_asleep(enter, subject);
  await_naps_over();
  unblock(subject);
  join_thread(waiter);
  check_as_new(subject);
}

static void unblock_and_relock(void *subject) {
  unblock(subject);
  enter(subject);
  block(subject);
  unblock(subject);
}

static void fork_again(void *argument) {
  subject_t *subject = argument;
  const pthread_t waiter = start_asleep(enter, subject);
  await_naps_over();
  CHECK(child_succeeds(fork, unblock_and_contend, subject));
  unblock(subject);
  join_thread(waiter);
}

static void fork_past_waiters(subject_t *subject, pid_t (*fork_function)(void), thread_function_t *in_child) {
  pthread_t threads[3];
  block(subject);
  line_up(subject, threads, COUNT_OF(threads) - 1);
  threads[COUNT_OF(threads) - 1] = start_asleep(enter, subject);
  const bool succeeded = child_succeeds(fork_function, in_child, subject);
  unblock(subject);
  join_threads(threads, COUNT_OF(threads));
  assert_true(succeeded);
}

WAY_TEST(a_child_unlocks_past_waiters_that_it_did_not_inherit) {
  fork_past_waiters(subject, fork, unblock_and_contend);
}

WAY_TEST(a_childs_new_thread_waits_for_an_inherited_hold) { fork_past_waiters(subject, fork, contend_and_unblock); }

WAY_TEST(a_grandchild_forgets_the_childs_waiters_too) { fork_past_waiters(subject, fork, fork_again); }

/* It starts no thread: after _Fork, malloc may be locked. */
WAY_TEST(a_child_needs_no_atfork_handler) {
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 34)
  fork_past_waiters(subject, _Fork, unblock_and_relock);
#else
  (void)subject;
  (void)unblock_and_relock;
  skip();
#endif
}

static event_t enough_forks;

static void enter_until_enough(void *subject) {
  while (!event_is_set(&enough_forks)) enter(subject);
}

/* The forks catch the others spinning, asking, joining and leaving. */
WAY_TEST(a_child_recovers_from_whatever_the_waiters_were_doing) {
  enough_forks = (event_t){0};
  const pthread_t threads[] = {start_thread(enter_until_enough, subject), start_thread(enter_until_enough, subject)};
  for (int round = 0; round < 15; round++) {
    block(subject);
    CHECK(child_succeeds(fork, unblock_and_relock, subject));
    unblock(subject);
  }
  event_set(&enough_forks);
  join_threads(threads, COUNT_OF(threads));
}

static void signal_a_new_waiter(void *argument) {
  gathering_t *gathering = argument;
  const pthread_t waiter = start_attending(gathering, attend);
  lock2_cond_signal(&gathering->cond);
  join_thread(waiter);
}

static void broadcast_first(void *argument) {
  gathering_t *gathering = argument;
  const uint64_t notifications = lock2_counters_get().notifications;
  lock2_cond_broadcast(&gathering->cond);
  CHECK(lock2_counters_get().notifications == notifications);
  signal_a_new_waiter(gathering);
}

TEST(a_childs_signal_is_not_spent_on_the_parents_waiters) {
  gathering_t gathering = {0};
  pthread_t threads[3];
  gather(&gathering, threads, COUNT_OF(threads));
  CHECK(child_succeeds(fork, signal_a_new_waiter, &gathering));
  CHECK(child_succeeds(fork, broadcast_first, &gathering));
  lock2_cond_broadcast(&gathering.cond);
  join_threads(threads, COUNT_OF(threads));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      WAY_CASES(a_child_unlocks_past_waiters_that_it_did_not_inherit),
      WAY_CASES(a_childs_new_thread_waits_for_an_inherited_hold),
      WAY_CASES(a_grandchild_forgets_the_childs_waiters_too),
      WAY_CASES(a_child_needs_no_atfork_handler),
      WAY_CASES(a_child_recovers_from_whatever_the_waiters_were_doing),
      CASE(a_childs_signal_is_not_spent_on_the_parents_waiters),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
