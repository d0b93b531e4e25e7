/* pthread_cond_t, in every pairing of our or glibc's condition with our or glibc's mutex, and C11's forms. */
#include <sys/mman.h>
#include <threads.h>

#include "harness.h"

enum { TURNS = 1000 };

static void take_turns(flag_t *flag, bool mine) {
  CHECK(pthread_mutex_lock(&flag->mutex) == 0);
  for (int turn = 0; turn < TURNS; turn++) {
    while (flag->raised != mine) CHECK(pthread_cond_wait(&flag->cond, &flag->mutex) == 0);
    flag->raised = !mine;
    CHECK(pthread_mutex_unlock(&flag->mutex) == 0);
    CHECK((turn % 2 ? pthread_cond_signal : pthread_cond_broadcast)(&flag->cond) == 0);
    CHECK(pthread_mutex_lock(&flag->mutex) == 0);
  }
  CHECK(pthread_mutex_unlock(&flag->mutex) == 0);
}

static void take_second_turns(void *flag) { take_turns(flag, true); }

TEST(no_pairing_loses_a_signal) {
  EACH_PAIRING {
    flag_t flag;
    init_flag(&flag, pairing);
    const pthread_t partner = start_thread(take_second_turns, &flag);
    take_turns(&flag, false);
    join_thread(partner);
  }
}

TEST(waiting_without_the_mutex_gives_eperm_and_leaves_no_waiter) {
  EACH_PAIRING {
    flag_t flag;
    init_flag(&flag, pairing);
    assert_int_equal(pthread_cond_wait(&flag.cond, &flag.mutex), EPERM);
    const pthread_t waiter = start_asleep(await_flag, &flag);
    raise_flag(&flag);
    join_thread(waiter);
    assert_int_equal(pthread_mutex_destroy(&flag.mutex), 0);
  }
}

static void signal_and_die(void *argument) {
  flag_t *flag = argument;
  CHECK(pthread_mutex_lock(&flag->mutex) == 0 && pthread_cond_signal(&flag->cond) == 0);
}

TEST(a_wait_passes_on_eownerdead) {
  for (int shared = 0; shared < 2; shared++) {
    flag_t flag;
    init_mutex(&flag.mutex, ROBUST);
    init_cond(&flag.cond, shared, CLOCK_REALTIME);
    assert_int_equal(pthread_mutex_lock(&flag.mutex), 0);
    const pthread_t signaller = start_thread(signal_and_die, &flag);
    assert_int_equal(pthread_cond_wait(&flag.cond, &flag.mutex), EOWNERDEAD);
    CHECK(pthread_mutex_consistent(&flag.mutex) == 0 && pthread_mutex_unlock(&flag.mutex) == 0);
    join_thread(signaller);
  }
}

TEST(a_mutex_cannot_be_destroyed_under_a_waiter) {
  EACH_PAIRING {
    flag_t flag;
    init_flag(&flag, pairing);
    const pthread_t waiter = start_asleep(await_flag, &flag);
    assert_int_equal(pthread_mutex_destroy(&flag.mutex), EBUSY);
    raise_flag(&flag);
    join_thread(waiter);
    assert_int_equal(pthread_mutex_destroy(&flag.mutex), 0);
  }
}

TEST(a_destroyed_condition_goes_on_working) {
  flag_t flag = {0};
  assert_int_equal(pthread_cond_destroy(&flag.cond), 0);
  const pthread_t waiter = start_asleep(await_flag, &flag);
  raise_flag(&flag);
  join_thread(waiter);
}

static void time_out_until_raised(void *argument) {
  flag_t *flag = argument;
  CHECK(pthread_mutex_lock(&flag->mutex) == 0);
  while (!flag->raised) {
    const struct timespec deadline = time_in(CLOCK_REALTIME, 20 * MILLISECOND);
    CHECK(pthread_cond_timedwait(&flag->cond, &flag->mutex, &deadline) == ETIMEDOUT);
  }
  CHECK(pthread_mutex_unlock(&flag->mutex) == 0);
}

TEST(init_under_a_timed_waiter_leaves_it_to_time_out) {
  flag_t flag = {0};
  const pthread_t waiter = start_asleep(time_out_until_raised, &flag);
  assert_int_equal(pthread_mutex_lock(&flag.mutex), 0);
  flag.raised = true;
  assert_int_equal(pthread_cond_init(&flag.cond, NULL), 0);
  assert_int_equal(pthread_mutex_unlock(&flag.mutex), 0);
  join_thread(waiter);
}

TEST(a_timed_wait_uses_the_conditions_clock) {
  EACH_PAIRING {
    for (clockid_t clock = CLOCK_REALTIME; clock <= CLOCK_MONOTONIC; clock++) {
      flag_t flag;
      init_flag(&flag, pairing);
      init_cond(&flag.cond, pairing & 2, clock);
      assert_int_equal(pthread_mutex_lock(&flag.mutex), 0);
      const struct timespec deadline = time_in(clock, 5 * MILLISECOND);
      assert_int_equal(pthread_cond_timedwait(&flag.cond, &flag.mutex, &deadline), ETIMEDOUT);
      assert_true(clock_ns(clock) >= to_ns(deadline));
      const struct timespec other = time_in(!clock, 5 * MILLISECOND);
      assert_int_equal(pthread_cond_clockwait(&flag.cond, &flag.mutex, !clock, &other), ETIMEDOUT);
      assert_true(clock_ns(!clock) >= to_ns(other));
      assert_int_equal(pthread_mutex_unlock(&flag.mutex), 0);
    }
  }
}

static event_t has_timed_out;

static void broadcast_until_timed_out(void *cond) {
  while (!event_is_set(&has_timed_out)) CHECK(pthread_cond_broadcast(cond) == 0);
}

/* glibc may still give such a wait a signal, if it comes in time. */
TEST(a_wait_whose_deadline_has_passed_times_out) {
  flag_t flag = {0};
  if (!is_preloaded()) event_set(&has_timed_out);
  const pthread_t broadcaster = start_thread(broadcast_until_timed_out, &flag.cond);
  assert_int_equal(pthread_mutex_lock(&flag.mutex), 0);
  for (const int64_t end = now_ns() + 20 * MILLISECOND; now_ns() < end;) {
    CHECK(pthread_cond_timedwait(&flag.cond, &flag.mutex, &(struct timespec){1, 0}) == ETIMEDOUT);
  }
  event_set(&has_timed_out);
  join_thread(broadcaster);
}

TEST(a_wait_gives_up_one_level_of_a_recursive_mutex) {
  flag_t flag = {.mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};
  CHECK(pthread_mutex_lock(&flag.mutex) == 0 && pthread_mutex_lock(&flag.mutex) == 0);
  assert_int_equal(pthread_cond_timedwait(&flag.cond, &flag.mutex, &(struct timespec){0}), ETIMEDOUT);
  CHECK(pthread_mutex_unlock(&flag.mutex) == 0 && pthread_mutex_unlock(&flag.mutex) == 0);
  assert_int_equal(pthread_mutex_unlock(&flag.mutex), EPERM);
}

TEST(a_later_waiter_does_not_steal_a_signal) {
  EACH_PAIRING {
    for (int round = 0; round < 10; round++) {
      flag_t flag;
      init_flag(&flag, pairing);
      const pthread_t earlier = start_asleep(await_flag, &flag);
      assert_int_equal(pthread_mutex_lock(&flag.mutex), 0);
      flag.raised = true;
      assert_int_equal(pthread_cond_signal(&flag.cond), 0);
      const struct timespec deadline = time_in(CLOCK_REALTIME, MILLISECOND);
      assert_int_equal(pthread_cond_timedwait(&flag.cond, &flag.mutex, &deadline), ETIMEDOUT);
      assert_int_equal(pthread_mutex_unlock(&flag.mutex), 0);
      join_thread(earlier);
    }
  }
}

typedef struct doomed {
  pthread_mutex_t mutex;
  pthread_cond_t *cond; /* Null once it is gone. */
} doomed_t;

static void wait_until_gone(void *argument) {
  doomed_t *doomed = argument;
  CHECK(pthread_mutex_lock(&doomed->mutex) == 0);
  while (doomed->cond != NULL) CHECK(pthread_cond_wait(doomed->cond, &doomed->mutex) == 0);
  CHECK(pthread_mutex_unlock(&doomed->mutex) == 0);
}

static void time_out_until_gone(void *argument) {
  doomed_t *doomed = argument;
  CHECK(pthread_mutex_lock(&doomed->mutex) == 0);
  while (doomed->cond != NULL) {
    const struct timespec deadline = time_in(CLOCK_REALTIME, 20 * MICROSECOND);
    pthread_cond_timedwait(doomed->cond, &doomed->mutex, &deadline);
  }
  CHECK(pthread_mutex_unlock(&doomed->mutex) == 0);
}

TEST(a_condition_may_be_unmapped_right_after_a_broadcast) {
  for (int round = 0; round < 100; round++) {
    pthread_cond_t *cond = map_shared(sizeof(pthread_cond_t));
    doomed_t doomed = {PTHREAD_MUTEX_INITIALIZER, cond};
    const pthread_t threads[] = {start_asleep(wait_until_gone, &doomed), start_thread(wait_until_gone, &doomed),
                                 start_asleep(time_out_until_gone, &doomed)};
    assert_int_equal(pthread_mutex_lock(&doomed.mutex), 0);
    doomed.cond = NULL;
    if (round % 2) assert_int_equal(pthread_cond_signal(cond), 0);
    assert_int_equal(pthread_cond_broadcast(cond), 0);
    assert_int_equal(pthread_cond_destroy(cond), 0);
    assert_int_equal(munmap(cond, sizeof(pthread_cond_t)), 0);
    assert_int_equal(pthread_mutex_unlock(&doomed.mutex), 0);
    join_threads(threads, COUNT_OF(threads));
  }
}

static flag_t reused;
static int broadcasts;
static atomic_size_t old_waits;
static atomic_size_t young_served;

static void wait_twice_with_own_mutex(void *mutex) {
  CHECK(pthread_mutex_lock(mutex) == 0);
  for (int wait = 0; wait < 2; wait++) {
    old_waits++;
    while (broadcasts == wait) CHECK(pthread_cond_wait(&reused.cond, mutex) == 0);
  }
  CHECK(pthread_mutex_unlock(mutex) == 0);
}

/* Returns with the mutex held. */
static void broadcast_after(size_t waits, pthread_mutex_t *mutex) {
  AWAIT(old_waits == waits);
  CHECK(pthread_mutex_lock(mutex) == 0);
  await_others_asleep();
  broadcasts++;
  CHECK(pthread_cond_broadcast(&reused.cond) == 0);
}

static void wait_as_young(void *flag) {
  await_flag(flag);
  young_served++;
}

/* The old waiters cannot get their mutex until the new condition has served its own. The first signal has to work
 * alone, because the second one, for the last waiter, may wake everybody. */
TEST(a_condition_that_is_initialised_again_after_a_broadcast_owes_the_old_waiters_nothing) {
  for (size_t count = 1; count <= 16; count++) {
    pthread_mutex_t old_mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_t old[16];
    reused = (flag_t){0};
    broadcasts = 0;
    old_waits = young_served = 0;
    for (size_t index = 0; index < count; index++) old[index] = start_thread(wait_twice_with_own_mutex, &old_mutex);
    broadcast_after(count, &old_mutex);
    assert_int_equal(pthread_mutex_unlock(&old_mutex), 0);
    broadcast_after(2 * count, &old_mutex);
    CHECK(pthread_cond_destroy(&reused.cond) == 0 && pthread_cond_init(&reused.cond, NULL) == 0);
    const pthread_t young[] = {start_asleep(wait_as_young, &reused), start_asleep(wait_as_young, &reused)};
    for (size_t index = 0; index < COUNT_OF(young); index++) {
      raise_flag(&reused);
      AWAIT(young_served > index);
    }
    join_threads(young, COUNT_OF(young));
    assert_int_equal(pthread_mutex_unlock(&old_mutex), 0);
    join_threads(old, count);
  }
}

static struct {
  mtx_t mutex;
  cnd_t cond;
  bool raised;
} c11;

static void await_c11_flag(void *unused) {
  (void)unused;
  CHECK(mtx_lock(&c11.mutex) == thrd_success);
  while (!c11.raised) CHECK(cnd_wait(&c11.cond, &c11.mutex) == thrd_success);
  CHECK(mtx_unlock(&c11.mutex) == thrd_success);
}

TEST(c11_locks_wake_time_out_and_recurse) {
  const struct timespec past = {1, 0};
  CHECK(mtx_init(&c11.mutex, mtx_timed) == thrd_success && cnd_init(&c11.cond) == thrd_success);
  const pthread_t threads[] = {start_asleep(await_c11_flag, NULL), start_asleep(await_c11_flag, NULL)};
  assert_int_equal(mtx_lock(&c11.mutex), thrd_success);
  assert_int_equal(((pthread_mutex_t *)&c11.mutex)->__data.__lock == 0, is_preloaded());
  assert_int_equal(mtx_trylock(&c11.mutex), thrd_busy);
  assert_int_equal(mtx_timedlock(&c11.mutex, &past), thrd_timedout);
  assert_int_equal(cnd_timedwait(&c11.cond, &c11.mutex, &past), thrd_timedout);
  c11.raised = true;
  CHECK(cnd_signal(&c11.cond) == thrd_success && cnd_broadcast(&c11.cond) == thrd_success);
  assert_int_equal(mtx_unlock(&c11.mutex), thrd_success);
  join_threads(threads, COUNT_OF(threads));
  cnd_destroy(&c11.cond);
  mtx_destroy(&c11.mutex);
  assert_int_equal(mtx_init(&c11.mutex, mtx_timed | mtx_recursive), thrd_success);
  assert_int_equal(mtx_unlock(&c11.mutex), thrd_error);
  CHECK(mtx_lock(&c11.mutex) == thrd_success && mtx_trylock(&c11.mutex) == thrd_success);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(no_pairing_loses_a_signal),
      CASE(waiting_without_the_mutex_gives_eperm_and_leaves_no_waiter),
      CASE(a_wait_passes_on_eownerdead),
      CASE(a_mutex_cannot_be_destroyed_under_a_waiter),
      CASE(a_destroyed_condition_goes_on_working),
      CASE(init_under_a_timed_waiter_leaves_it_to_time_out),
      CASE(a_timed_wait_uses_the_conditions_clock),
      CASE(a_wait_whose_deadline_has_passed_times_out),
      CASE(a_wait_gives_up_one_level_of_a_recursive_mutex),
      CASE(a_later_waiter_does_not_steal_a_signal),
      CASE(a_condition_may_be_unmapped_right_after_a_broadcast),
      CASE(a_condition_that_is_initialised_again_after_a_broadcast_owes_the_old_waiters_nothing),
      CASE(c11_locks_wake_time_out_and_recurse),
  };
  return RUN_TESTS(tests);
}
