/* Built twice: with -fexceptions, clean-up handlers run from unwind tables, as C++ destructors do. */
#include <sched.h>

#include "harness.h"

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
    const pthread_t waiter = start_asleep(wait_once, &flag);
    assert_int_equal(pthread_mutex_lock(&flag.mutex), 0);
    assert_int_equal(pthread_cancel(waiter), 0);
    sleep_ns(2 * MILLISECOND);
    assert_int_equal(pthread_mutex_unlock(&flag.mutex), 0);
    assert_true(was_cancelled(waiter));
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
    const pthread_t first = start_asleep(wait_once, &flag);
    const pthread_t second = start_asleep(await_flag, &flag);
    if (round & 4) assert_int_equal(pthread_cancel(first), 0);
    raise_flag(&flag);
    if (!(round & 4)) assert_int_equal(pthread_cancel(first), 0);
    if (!was_cancelled(first)) raise_flag(&flag);
    join_thread(second);
    assert_int_equal(pthread_cond_destroy(&flag.cond), 0);
  }
}

/* Under the preload, the broadcast moves them to the mutex's queue. Each in turn is the one to be cancelled there. */
TEST(cancelling_a_waiter_after_a_broadcast_strands_no_other) {
  enum { WAITERS = 12 };
  for (int round = 0; round < 2 * WAITERS; round++) {
    flag_t flag;
    pthread_t waiters[WAITERS];
    init_flag(&flag, 0);
    for (int index = 0; index < WAITERS; index++) waiters[index] = start_asleep(wait_once, &flag);
    CHECK(pthread_mutex_lock(&flag.mutex) == 0 && pthread_cond_broadcast(&flag.cond) == 0);
    assert_int_equal(pthread_cancel(waiters[round / 2]), 0);
    if (round % 2 == 0) await_others_asleep();
    assert_int_equal(pthread_mutex_unlock(&flag.mutex), 0);
    join_threads(waiters, WAITERS);
    assert_int_equal(pthread_mutex_destroy(&flag.mutex), 0);
  }
}

static void wait_with_cancellation_off(void *argument) {
  flag_t *flag = argument;
  CHECK(pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL) == 0);
  wait_once(flag);
  wait_once(flag);
  CHECK(flag->raised && pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL) == 0);
  wait_once(flag);
}

TEST(a_wait_with_cancellation_disabled_sleeps_on) {
  flag_t flag = {0};
  const pthread_t waiter = start_asleep(wait_with_cancellation_off, &flag);
  assert_int_equal(pthread_cancel(waiter), 0);
  await_others_asleep();
  assert_int_equal(pthread_cond_signal(&flag.cond), 0);
  await_others_asleep();
  const long sleeps = sleeps_so_far(thread_id_of(waiter));
  sleep_ns(20 * MILLISECOND);
  assert_int_equal(sleeps_so_far(thread_id_of(waiter)), sleeps);
  raise_flag(&flag);
  assert_true(was_cancelled(waiter));
}

static void wait_with_deadline(void *argument) {
  flag_t *flag = argument;
  const struct timespec deadline = time_in(CLOCK_REALTIME, PATIENCE);
  CHECK(pthread_mutex_lock(&flag->mutex) == 0);
  pthread_cond_timedwait(&flag->cond, &flag->mutex, &deadline);
}

static enum { WAITING, IN_HANDLER, CANCELLED, HANDLED } _Atomic progress;

static void outlast_the_cancellation(int number) {
  (void)number;
  progress = IN_HANDLER;
  while (progress != CANCELLED) sched_yield();
  sched_yield(); /* Any signal that is pending lands by its return. */
  progress = HANDLED;
}

TEST(a_handler_that_interrupts_a_wait_is_not_cancelled_midway) {
  if (!cancels_only_in_system_calls()) skip();
  on_signal(SIGUSR1, outlast_the_cancellation);
  EACH_PAIRING for (int timed = 0; timed < 2; timed++) {
    flag_t flag;
    init_flag(&flag, pairing);
    progress = WAITING;
    const pthread_t waiter = start_asleep(timed ? wait_with_deadline : wait_once, &flag);
    assert_int_equal(pthread_kill(waiter, SIGUSR1), 0);
    AWAIT(progress == IN_HANDLER);
    assert_int_equal(pthread_cancel(waiter), 0);
    progress = CANCELLED;
    assert_true(was_cancelled(waiter));
    assert_int_equal(progress, HANDLED);
  }
}

static sigjmp_buf way_out;
static int type_after_jump;

static void jump_out(int number) {
  (void)number;
  siglongjmp(way_out, 1);
}

static void wait_until_jump(void *flag) {
  if (sigsetjmp(way_out, 1) == 0) await_flag(flag);
  CHECK(pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type_after_jump) == 0);
}

TEST(a_thread_that_jumps_out_of_a_wait_keeps_its_cancellation_type) {
  if (!cancels_only_in_system_calls()) skip();
  on_signal(SIGUSR1, jump_out);
  EACH_PAIRING {
    flag_t flag;
    init_flag(&flag, pairing);
    const pthread_t waiter = start_asleep(wait_until_jump, &flag);
    assert_int_equal(pthread_kill(waiter, SIGUSR1), 0);
    join_thread(waiter);
    assert_int_equal(type_after_jump, PTHREAD_CANCEL_DEFERRED);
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
  const pthread_t waiter = start_asleep(lock_already_cancelled, &passed);
  assert_int_equal(pthread_mutex_unlock(&mutex), 0);
  sleep_ns(5 * MILLISECOND);
  assert_int_equal(pthread_rwlock_unlock(&rwlock), 0);
  assert_true(was_cancelled(waiter));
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
        round % 4 == 0 ? start_asleep(lock_asynchronously, NULL) : start_thread(lock_asynchronously, NULL);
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
      CASE(cancelling_a_waiter_after_a_broadcast_strands_no_other),
      CASE(a_wait_with_cancellation_disabled_sleeps_on),
      CASE(a_handler_that_interrupts_a_wait_is_not_cancelled_midway),
      CASE(a_thread_that_jumps_out_of_a_wait_keeps_its_cancellation_type),
      CASE(locking_is_not_a_cancellation_point),
      CASE(asynchronous_cancellation_of_a_waiter_leaves_the_mutex_usable),
  };
  return RUN_TESTS(tests);
}
