/* Waiters that a signal handler interrupts, stops, or jumps out of. */
#include <semaphore.h>

#include "harness.h"

static pthread_mutex_t inner = PTHREAD_MUTEX_INITIALIZER;
static atomic_int entered;
static atomic_int left;

static void pass_inner(int number) {
  (void)number;
  entered++;
  pass_mutex(&inner);
  left++;
}

static void interrupt(pthread_t waiter) {
  const int before = entered;
  CHECK(pthread_kill(waiter, SIGUSR1) == 0);
  AWAIT(entered != before);
  AWAIT(is_asleep(thread_id_of(waiter)));
}

TEST(a_handler_may_block_on_one_mutex_while_its_thread_waits_for_another) {
  on_signal(SIGUSR1, pass_inner);
  for (int outer_first = 0; outer_first < 2; outer_first++) {
    pthread_mutex_t outer = PTHREAD_MUTEX_INITIALIZER;
    CHECK(pthread_mutex_lock(&outer) == 0 && pthread_mutex_lock(&inner) == 0);
    const pthread_t waiter = start_asleep(pass_mutex, &outer);
    interrupt(waiter);
    if (outer_first) assert_int_equal(pthread_mutex_unlock(&outer), 0);
    assert_int_equal(pthread_mutex_unlock(&inner), 0);
    AWAIT(left == entered);
    if (!outer_first) assert_int_equal(pthread_mutex_unlock(&outer), 0);
    join_thread(waiter);
  }
}

static flag_t flag;
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER;
static atomic_int waits_done;

static void make_every_wait(void *unused) {
  (void)unused;
  struct timespec deadline;
#define SOON (deadline = time_in(CLOCK_REALTIME, 5 * MILLISECOND), &deadline)
  errno = EDOM;
  CHECK(pthread_mutex_timedlock(&held, SOON) == ETIMEDOUT && errno == EDOM);
  CHECK(pthread_rwlock_timedrdlock(&written, SOON) == ETIMEDOUT && errno == EDOM);
  CHECK(pthread_rwlock_timedwrlock(&written, SOON) == ETIMEDOUT && errno == EDOM);
  CHECK(pthread_mutex_lock(&flag.mutex) == 0);
  CHECK(pthread_cond_timedwait(&flag.cond, &flag.mutex, SOON) == ETIMEDOUT && errno == EDOM);
  CHECK(pthread_mutex_unlock(&flag.mutex) == 0);
  waits_done++;
  pass_mutex(&held);
  waits_done++;
  pass_as_writer(&written);
  waits_done++;
  await_flag(&flag);
  CHECK(errno == EDOM);
}

static void ignore(int number) { (void)number; }

static void pester_until(pthread_t thread, int waits) {
  for (int extra = 0; extra < 20; extra += waits_done >= waits) {
    CHECK(pthread_kill(thread, SIGUSR1) == 0);
    sleep_ns(200 * MICROSECOND);
  }
}

TEST(signals_neither_end_a_wait_nor_change_errno) {
  on_signal(SIGUSR1, ignore);
  CHECK(pthread_mutex_lock(&held) == 0 && pthread_rwlock_wrlock(&written) == 0);
  const pthread_t waiter = start_thread(make_every_wait, NULL);
  pester_until(waiter, 1);
  errno = ERANGE;
  CHECK(pthread_mutex_unlock(&held) == 0 && errno == ERANGE);
  pester_until(waiter, 2);
  CHECK(pthread_rwlock_unlock(&written) == 0 && errno == ERANGE);
  pester_until(waiter, 3);
  raise_flag(&flag);
  assert_int_equal(errno, ERANGE);
  join_thread(waiter);
}

static sem_t resume;

static void stay_in_handler(int number) {
  (void)number;
  entered++;
  while (sem_wait(&resume) != 0) continue;
}

TEST(a_stopped_waiter_does_not_hold_up_the_others) {
  on_signal(SIGUSR1, stay_in_handler);
  CHECK(sem_init(&resume, 0, 0) == 0);
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  assert_int_equal(pthread_mutex_lock(&mutex), 0);
  const pthread_t oldest = start_asleep(pass_mutex, &mutex);
  const pthread_t younger = start_asleep(pass_mutex, &mutex);
  sleep_ns(10 * MILLISECOND); /* Long enough for both to sleep with no timer. */
  interrupt(oldest);
  assert_int_equal(pthread_mutex_unlock(&mutex), 0);
  join_thread(younger);
  contend_for_mutex(&mutex);
  assert_int_equal(sem_post(&resume), 0);
  join_thread(oldest);
}

static sigjmp_buf escape;
static atomic_bool may_jump;

static void jump(int number) {
  (void)number;
  siglongjmp(escape, 1);
}

static void wait_until_jump(void *mutex) {
  if (sigsetjmp(escape, 1) == 0) {
    may_jump = true;
    pass_mutex(mutex);
  }
  overwrite_stack();
}

TEST(jumping_out_of_a_wait_leaves_the_mutex_usable) {
  on_signal(SIGUSR1, jump);
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  for (int64_t delay = 0; delay < 60; delay++) {
    assert_int_equal(pthread_mutex_lock(&mutex), 0);
    may_jump = false;
    const pthread_t jumper = start_thread(wait_until_jump, &mutex);
    while (!may_jump) continue;
    for (const int64_t end = now_ns() + delay * MICROSECOND; now_ns() < end;) continue;
    const bool has_follower = delay % 8 == 7;
    const pthread_t follower = has_follower ? start_asleep(pass_mutex, &mutex) : jumper;
    assert_int_equal(pthread_kill(jumper, SIGUSR1), 0);
    join_thread(jumper);
    assert_int_equal(pthread_mutex_unlock(&mutex), 0);
    if (has_follower) join_thread(follower);
  }
  contend_for_mutex(&mutex);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(a_handler_may_block_on_one_mutex_while_its_thread_waits_for_another),
      CASE(signals_neither_end_a_wait_nor_change_errno),
      CASE(a_stopped_waiter_does_not_hold_up_the_others),
      CASE(jumping_out_of_a_wait_leaves_the_mutex_usable),
  };
  return RUN_TESTS(tests);
}
