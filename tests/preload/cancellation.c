/* Built twice: with -fexceptions, clean-up handlers run from unwind tables, as C++ destructors do. */
#include "harness.h"

static bool was_cancelled(pthread_t thread) {
  void *result = NULL;
  CHECK(pthread_join(thread, &result) == 0);
  return result == PTHREAD_CANCELED;
}

/* The mutex checks errors, so this fails unless the wait has taken it again. */
static void unlock(void *mutex) { CHECK(pthread_mutex_unlock(mutex) == 0); }

static void wait_once(void *argument) {
  flag_t *flag = argument;
  CHECK(pthread_mutex_lock(&flag->mutex) == 0);
  pthread_cleanup_push(unlock, &flag->mutex);
  CHECK(pthread_cond_wait(&flag->cond, &flag->mutex) == 0);
  pthread_cleanup_pop(1);
}

TEST(a_cancelled_wait_retakes_the_mutex_before_the_handlers_run) {
  EACH_PAIRING {
    flag_t flag;
    init_flag(&flag, pairing);
    const blocked_t waiter = start_blocked(wait_once, &flag);
    assert_int_equal(pthread_mutex_lock(&flag.mutex), 0);
    assert_int_equal(pthread_cancel(waiter.thread), 0);
    sleep_ns(2 * MILLISECOND);
    assert_int_equal(pthread_mutex_unlock(&flag.mutex), 0);
    assert_true(was_cancelled(waiter.thread));
    CHECK(pthread_cond_destroy(&flag.cond) == 0 && pthread_mutex_destroy(&flag.mutex) == 0);
  }
}

static void wait_already_cancelled(void *flag) {
  CHECK(pthread_cancel(pthread_self()) == 0);
  wait_once(flag);
}

TEST(a_wait_acts_on_a_pending_cancellation) {
  EACH_PAIRING {
    flag_t flag;
    init_flag(&flag, pairing);
    assert_true(was_cancelled(start_thread(wait_already_cancelled, &flag)));
    assert_int_equal(pthread_mutex_destroy(&flag.mutex), 0);
  }
}

TEST(a_cancelled_wait_consumes_no_signal) {
  for (int round = 0; round < 120; round++) {
    flag_t flag;
    init_flag(&flag, round % 4);
    const blocked_t first = start_blocked(wait_once, &flag);
    const blocked_t second = start_blocked(await_flag, &flag);
    if (round & 4) assert_int_equal(pthread_cancel(first.thread), 0);
    raise_flag(&flag);
    if (!(round & 4)) assert_int_equal(pthread_cancel(first.thread), 0);
    if (!was_cancelled(first.thread)) raise_flag(&flag);
    join_thread(second.thread);
    assert_int_equal(pthread_cond_destroy(&flag.cond), 0);
  }
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static void lock_already_cancelled(void *passed) {
  CHECK(pthread_cancel(pthread_self()) == 0);
  pass_mutex(&mutex);
  pass_as_reader(&rwlock);
  event_set(passed);
  pthread_testcancel();
}

TEST(locking_is_not_a_cancellation_point) {
  event_t passed = {0};
  CHECK(pthread_mutex_lock(&mutex) == 0 && pthread_rwlock_wrlock(&rwlock) == 0);
  const blocked_t waiter = start_blocked(lock_already_cancelled, &passed);
  assert_int_equal(pthread_mutex_unlock(&mutex), 0);
  sleep_ns(5 * MILLISECOND);
  assert_int_equal(pthread_rwlock_unlock(&rwlock), 0);
  assert_true(was_cancelled(waiter.thread));
  assert_true(event_is_set(&passed));
}

static void lock_asynchronously(void *unused) {
  (void)unused;
  CHECK(pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL) == 0);
  pass_mutex(&mutex);
}

TEST(asynchronous_cancellation_of_a_waiter_leaves_the_mutex_usable) {
  for (int round = 0; round < 60; round++) {
    assert_int_equal(pthread_mutex_lock(&mutex), 0);
    const pthread_t victim =
        round % 4 == 0 ? start_blocked(lock_asynchronously, NULL).thread : start_thread(lock_asynchronously, NULL);
    const pthread_t follower = start_thread(pass_mutex, &mutex);
    assert_int_equal(pthread_cancel(victim), 0);
    assert_true(was_cancelled(victim));
    assert_int_equal(pthread_mutex_unlock(&mutex), 0);
    join_thread(follower);
  }
  contend_for_mutex(&mutex);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(a_cancelled_wait_retakes_the_mutex_before_the_handlers_run),
      CASE(a_wait_acts_on_a_pending_cancellation),
      CASE(a_cancelled_wait_consumes_no_signal),
      CASE(locking_is_not_a_cancellation_point),
      CASE(asynchronous_cancellation_of_a_waiter_leaves_the_mutex_usable),
  };
  return RUN_TESTS(tests);
}
