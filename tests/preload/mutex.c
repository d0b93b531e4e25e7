/* Owners, kinds, destruction and deadlines of pthread_mutex_t. */
#include <linux/futex.h>

#include "harness.h"

static const struct timespec past = {1, 0};
static const struct timespec bad_times[] = {{0, -1}, {0, SECOND}};

TEST(every_kind_excludes) {
  const int protocols[] = {0, SHARED, ROBUST, INHERIT};
  EACH_TYPE {
    for (size_t index = 0; index < COUNT_OF(protocols); index++) {
      pthread_mutex_t mutex;
      init_mutex(&mutex, type | protocols[index]);
      contend_for_mutex(&mutex);
      assert_int_equal(pthread_mutex_destroy(&mutex), 0);
    }
  }
}

TEST(static_initialisers_choose_the_type) {
  pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  pthread_mutex_t checking = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
  pthread_mutex_t adaptive = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
  CHECK(pthread_mutex_lock(&recursive) == 0 && pthread_mutex_lock(&checking) == 0);
  CHECK(pthread_mutex_lock(&adaptive) == 0);
  assert_int_equal(pthread_mutex_timedlock(&recursive, &past), 0);
  assert_int_equal(pthread_mutex_timedlock(&checking, &past), EDEADLK);
  assert_int_equal(pthread_mutex_timedlock(&adaptive, &past), ETIMEDOUT);
}

TEST(recursion_past_the_limit_is_refused) {
  pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  assert_int_equal(pthread_mutex_lock(&mutex), 0);
  mutex.__data.__count = UINT32_MAX;
  assert_int_equal(pthread_mutex_lock(&mutex), EAGAIN);
  assert_int_equal(pthread_mutex_trylock(&mutex), EAGAIN);
}

static void lock_twice(void *mutex) {
  CHECK(pthread_mutex_lock(mutex) == 0);
  pass_mutex(mutex);
}

TEST(relocking_a_normal_mutex_blocks_until_another_thread_unlocks_it) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  const pthread_t relocker = start_asleep(lock_twice, &mutex);
  assert_int_equal(pthread_tryjoin_np(relocker, NULL), EBUSY);
  assert_int_equal(pthread_mutex_unlock(&mutex), 0);
  join_thread(relocker);
}

TEST(unlocking_an_unlocked_normal_mutex_does_nothing) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  assert_int_equal(pthread_mutex_unlock(&mutex), 0);
  contend_for_mutex(&mutex);
}

static void lock_and_check_owner(void *argument) {
  pthread_mutex_t *mutex = argument;
  CHECK(pthread_mutex_lock(mutex) == 0 && mutex->__data.__owner == gettid() && pthread_mutex_unlock(mutex) == 0);
}

TEST(the_owner_field_holds_the_kernel_thread_id) {
  EACH_TYPE {
    pthread_mutex_t mutex;
    init_mutex(&mutex, type);
    assert_int_equal(pthread_mutex_trylock(&mutex), 0);
    assert_int_equal(mutex.__data.__owner, gettid());
    const pthread_t waiter = start_asleep(lock_and_check_owner, &mutex);
    assert_int_equal(pthread_mutex_unlock(&mutex), 0);
    join_thread(waiter);
    assert_int_equal(mutex.__data.__owner, 0);
    assert_true(child_succeeds(_Fork, lock_and_check_owner, &mutex));
  }
}

TEST(destroy_refuses_a_held_mutex_and_invalidates_a_free_one) {
  EACH_TYPE {
    pthread_mutex_t mutex;
    init_mutex(&mutex, type);
    assert_int_equal(pthread_mutex_lock(&mutex), 0);
    assert_int_equal(pthread_mutex_destroy(&mutex), EBUSY);
    assert_int_equal(pthread_mutex_unlock(&mutex), 0);
    assert_int_equal(pthread_mutex_destroy(&mutex), 0);
    assert_int_equal(pthread_mutex_lock(&mutex), EINVAL);
    assert_int_equal(pthread_mutex_trylock(&mutex), EINVAL);
    assert_int_equal(pthread_mutex_unlock(&mutex), EINVAL);
  }
}

TEST(init_overwrites_garbage_and_a_held_mutex) {
  pthread_mutex_t mutex;
  memset(&mutex, 0xff, sizeof mutex);
  assert_int_equal(pthread_mutex_init(&mutex, NULL), 0);
  assert_int_equal(pthread_mutex_trylock(&mutex), 0);
  assert_int_equal(pthread_mutex_init(&mutex, NULL), 0);
  contend_for_mutex(&mutex);
}

/* glibc leaves the old waiter asleep until an unlock finds the mutex contended. */
TEST(init_under_a_sleeping_waiter_harms_neither_it_nor_new_ones) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  assert_int_equal(pthread_mutex_lock(&mutex), 0);
  const pthread_t old[] = {start_asleep(pass_mutex, &mutex), start_asleep(pass_mutex, &mutex)};
  assert_int_equal(pthread_mutex_init(&mutex, NULL), 0);
  AWAIT(pthread_mutex_trylock(&mutex) == 0);
  const pthread_t young = start_asleep(pass_mutex, &mutex);
  assert_int_equal(pthread_mutex_unlock(&mutex), 0);
  join_thread(young);
  join_threads(old, COUNT_OF(old));
  contend_for_mutex(&mutex);
}

TEST(a_copy_of_a_held_mutex_can_be_unlocked) {
  EACH_TYPE {
    pthread_mutex_t original;
    pthread_mutex_t copy;
    init_mutex(&original, type);
    contend_for_mutex(&original);
    assert_int_equal(pthread_mutex_lock(&original), 0);
    memcpy(&copy, &original, sizeof copy);
    assert_int_equal(pthread_mutex_unlock(&copy), 0);
    contend_for_mutex(&copy);
  }
}

TEST(a_bad_time_matters_only_on_a_held_mutex_and_a_bad_clock_always) {
  for (size_t index = 0; index < COUNT_OF(bad_times); index++) {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    assert_int_equal(pthread_mutex_clocklock(&mutex, CLOCK_BOOTTIME, &past), EINVAL);
    assert_int_equal(pthread_mutex_timedlock(&mutex, &bad_times[index]), 0);
    assert_int_equal(pthread_mutex_timedlock(&mutex, &bad_times[index]), EINVAL);
    assert_int_equal(pthread_mutex_timedlock(&mutex, &past), ETIMEDOUT);
    assert_int_equal(pthread_mutex_timedlock(&mutex, &(struct timespec){-1, 0}), ETIMEDOUT);
  }
}

TEST(a_timed_lock_lasts_until_its_deadline_on_either_clock) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  assert_int_equal(pthread_mutex_lock(&mutex), 0);
  for (clockid_t clock = CLOCK_REALTIME; clock <= CLOCK_MONOTONIC; clock++) {
    const struct timespec deadline = time_in(clock, 15 * MILLISECOND);
    assert_int_equal(pthread_mutex_clocklock(&mutex, clock, &deadline), ETIMEDOUT);
    assert_true(clock_ns(clock) >= to_ns(deadline));
  }
}

static void pass_with_latest_deadline(void *mutex) {
  const struct timespec latest = {INT64_MAX, SECOND - 1};
  CHECK(pthread_mutex_timedlock(mutex, &latest) == 0 && pthread_mutex_unlock(mutex) == 0);
}

static void pass_with_realtime_deadline(void *mutex) {
  const struct timespec deadline = time_in(CLOCK_REALTIME, 2 * PATIENCE);
  CHECK(pthread_mutex_timedlock(mutex, &deadline) == 0 && pthread_mutex_unlock(mutex) == 0);
}

/* A test may not set the machine's clock, so this checks for the sleep that the kernel ends when it is set. */
TEST(a_realtime_deadline_is_kept_by_the_kernels_wall_clock) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  assert_int_equal(pthread_mutex_lock(&mutex), 0);
  const pthread_t waiter = start_asleep(pass_with_realtime_deadline, &mutex);
  AWAIT(futex_wait_of(thread_id_of(waiter)).operation == (FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME));
  assert_int_equal(pthread_mutex_unlock(&mutex), 0);
  join_thread(waiter);
}

static void give_up_soon(void *mutex) {
  const struct timespec deadline = time_in(CLOCK_MONOTONIC, MILLISECOND);
  const int error = pthread_mutex_clocklock(mutex, CLOCK_MONOTONIC, &deadline);
  CHECK(error == ETIMEDOUT || (error == 0 && pthread_mutex_unlock(mutex) == 0));
}

TEST(a_waiter_that_times_out_around_an_unlock_strands_nobody) {
  uint64_t seed = 10;
  for (int round = 0; round < 100; round++) {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    assert_int_equal(pthread_mutex_lock(&mutex), 0);
    const pthread_t threads[] = {start_thread(give_up_soon, &mutex), start_thread(pass_with_latest_deadline, &mutex)};
    sleep_ns((900 + random_below(&seed, 400)) * MICROSECOND);
    assert_int_equal(pthread_mutex_unlock(&mutex), 0);
    join_threads(threads, COUNT_OF(threads));
    assert_int_equal(pthread_mutex_destroy(&mutex), 0);
  }
}

static void lock_and_end(void *mutex) { CHECK(pthread_mutex_lock(mutex) == 0); }

TEST(a_robust_mutex_reports_its_dead_owner) {
  pthread_mutex_t mutex;
  init_mutex(&mutex, ROBUST);
  join_thread(start_thread(lock_and_end, &mutex));
  assert_int_equal(pthread_mutex_lock(&mutex), EOWNERDEAD);
  assert_int_equal(pthread_mutex_consistent(&mutex), 0);
  assert_int_equal(pthread_mutex_unlock(&mutex), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(every_kind_excludes),
      CASE(static_initialisers_choose_the_type),
      CASE(recursion_past_the_limit_is_refused),
      CASE(relocking_a_normal_mutex_blocks_until_another_thread_unlocks_it),
      CASE(unlocking_an_unlocked_normal_mutex_does_nothing),
      CASE(the_owner_field_holds_the_kernel_thread_id),
      CASE(destroy_refuses_a_held_mutex_and_invalidates_a_free_one),
      CASE(init_overwrites_garbage_and_a_held_mutex),
      CASE(init_under_a_sleeping_waiter_harms_neither_it_nor_new_ones),
      CASE(a_copy_of_a_held_mutex_can_be_unlocked),
      CASE(a_bad_time_matters_only_on_a_held_mutex_and_a_bad_clock_always),
      CASE(a_timed_lock_lasts_until_its_deadline_on_either_clock),
      CASE(a_realtime_deadline_is_kept_by_the_kernels_wall_clock),
      CASE(a_waiter_that_times_out_around_an_unlock_strands_nobody),
      CASE(a_robust_mutex_reports_its_dead_owner),
  };
  return RUN_TESTS(tests);
}
