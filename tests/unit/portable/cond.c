#include "gathering.h"
#include "internals.h"

static int wait_briefly(gathering_t *gathering, int64_t nanoseconds) {
  const struct timespec deadline = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, nanoseconds);
  return lock2_cond_wait_until(&gathering->cond, &gathering->mutex, LOCK2_CLOCK_MONOTONIC, &deadline);
}

TEST(a_signal_with_no_waiter_is_not_kept) {
  gathering_t gathering = {0};
  lock2_cond_signal(&gathering.cond);
  lock2_cond_broadcast(&gathering.cond);
  lock2_mutex_lock(&gathering.mutex);
  errno = EDOM;
  assert_int_equal(wait_briefly(&gathering, 2 * MILLISECOND), ETIMEDOUT);
  assert_int_equal(errno, EDOM);
  lock2_mutex_unlock(&gathering.mutex);
}

TEST(each_signal_wakes_the_oldest_waiter_alone) {
  gathering_t gathering = {0};
  pthread_t threads[6];
  gather(&gathering, threads, COUNT_OF(threads));
  for (uint32_t index = 0; index < COUNT_OF(threads); index++) {
    lock2_cond_signal(&gathering.cond);
    join_thread(threads[index]);
    assert_int_equal(read_under(&gathering.mutex, &gathering.woken), index + 1);
    assert_int_equal(read_under(&gathering.mutex, &gathering.last_woken), index);
  }
}

TEST(a_broadcast_under_the_mutex_wakes_all_once_it_is_released) {
  gathering_t gathering = {0};
  pthread_t threads[20];
  gather(&gathering, threads, COUNT_OF(threads));
  lock2_mutex_lock(&gathering.mutex);
  errno = EDOM;
  lock2_cond_broadcast(&gathering.cond);
  assert_int_equal(errno, EDOM);
  AWAIT(may_have_sleepers(&gathering.mutex));
  assert_int_equal(gathering.woken, 0);
  lock2_mutex_unlock(&gathering.mutex);
  join_threads(threads, COUNT_OF(threads));
  assert_int_equal(gathering.woken, COUNT_OF(threads));
}

TEST(a_later_waiter_steals_no_signal) {
  gathering_t gathering = {0};
  for (int round = 0; round < 20; round++) {
    const pthread_t earlier = start_attending(&gathering, attend);
    lock2_mutex_lock(&gathering.mutex);
    lock2_cond_signal(&gathering.cond);
    assert_int_equal(wait_briefly(&gathering, 200 * MICROSECOND), ETIMEDOUT);
    lock2_mutex_unlock(&gathering.mutex);
    join_thread(earlier);
  }
}

static void attend_briefly(void *argument) {
  gathering_t *gathering = argument;
  lock2_mutex_lock(&gathering->mutex);
  gathering->arrived++;
  if (wait_briefly(gathering, MILLISECOND) == 0) gathering->woken++;
  lock2_mutex_unlock(&gathering->mutex);
}

TEST(a_signal_that_races_a_timeout_still_wakes_a_waiter) {
  uint64_t seed = 1;
  for (int round = 0; round < 150; round++) {
    gathering_t gathering = {0};
    const pthread_t hasty = start_attending(&gathering, attend_briefly);
    const pthread_t patient = start_attending(&gathering, attend);
    sleep_ns(random_below(&seed, MILLISECOND));
    lock2_cond_signal(&gathering.cond);
    join_thread(hasty);
    AWAIT(read_under(&gathering.mutex, &gathering.woken) != 0);
    lock2_cond_signal(&gathering.cond);
    join_thread(patient);
  }
}

TEST(it_may_be_freed_right_after_a_broadcast_even_as_waiters_time_out) {
  uint64_t seed = 1;
  for (int round = 0; round < 150; round++) {
    gathering_t gathering = {0};
    const pthread_t threads[] = {start_attending(&gathering, attend), start_attending(&gathering, attend_briefly),
                                 start_attending(&gathering, attend_briefly)};
    sleep_ns(random_below(&seed, MILLISECOND));
    lock2_cond_broadcast(&gathering.cond);
    poison(&gathering.cond, sizeof gathering.cond);
    join_threads(threads, COUNT_OF(threads));
    assert_true(is_poisoned(&gathering.cond, sizeof gathering.cond));
  }
}

static void attend_and_free(void *argument) {
  gathering_t *gathering = argument;
  attend(gathering);
  /* Stands for the order that the kernel's wake-up gives, which ThreadSanitizer cannot see. */
  (void)lock2_atomic_load_u32(&gathering->cond.sequence);
  poison(&gathering->cond, sizeof gathering->cond);
}

TEST(the_last_waiter_may_free_it_while_the_signal_returns) {
  for (int round = 0; round < 150; round++) {
    gathering_t gathering = {0};
    const pthread_t waiter = start_attending(&gathering, attend_and_free);
    (round % 2 == 0 ? lock2_cond_signal : lock2_cond_broadcast)(&gathering.cond);
    join_thread(waiter);
    assert_true(is_poisoned(&gathering.cond, sizeof gathering.cond));
  }
}

static void signal_until_over(void *argument) {
  gathering_t *gathering = argument;
  while (lock2_atomic_load_u32(&gathering->arrived) == 0) lock2_cond_broadcast(&gathering->cond);
}

TEST(a_deadline_that_has_passed_times_out_however_busy_the_signaller) {
  gathering_t gathering = {0};
  const pthread_t signaller = start_thread(signal_until_over, &gathering);
  lock2_mutex_lock(&gathering.mutex);
  for (int round = 0; round < 50000; round++) CHECK(wait_briefly(&gathering, -SECOND) == ETIMEDOUT);
  lock2_mutex_unlock(&gathering.mutex);
  lock2_atomic_store_u32(&gathering.arrived, 1);
  join_thread(signaller);
}

typedef struct latecomer {
  lock2_cond_t *cond;
  lock2_mutex_t mutex;
} latecomer_t;

static void wait_with_own_mutex(void *argument) {
  latecomer_t *latecomer = argument;
  lock2_mutex_lock(&latecomer->mutex);
  lock2_cond_wait(latecomer->cond, &latecomer->mutex);
  lock2_mutex_unlock(&latecomer->mutex);
}

/* The waiters of the broadcast have yet to get their mutex when the condition's next life begins. */
TEST(one_that_is_zeroed_or_restored_from_a_copy_after_a_broadcast_loses_no_signal) {
  for (int restores = 0; restores < 2; restores++) {
    gathering_t gathering = {0};
    pthread_t threads[8];
    gather(&gathering, threads, 1);
    lock2_cond_broadcast(&gathering.cond);
    join_thread(threads[0]);
    const lock2_cond_t saved = restores ? gathering.cond : (lock2_cond_t)LOCK2_COND_INIT;
    gather(&gathering, threads, COUNT_OF(threads));
    lock2_mutex_lock(&gathering.mutex);
    lock2_cond_broadcast(&gathering.cond);
    gathering.cond = saved;
    await_naps_over();

    latecomer_t latecomer = {&gathering.cond, LOCK2_MUTEX_INIT};
    const pthread_t late[] = {start_asleep(wait_with_own_mutex, &latecomer),
                              start_asleep(wait_with_own_mutex, &latecomer)};
    for (size_t index = 0; index < COUNT_OF(late); index++) {
      lock2_cond_signal(&gathering.cond);
      join_thread(late[index]);
    }
    lock2_mutex_unlock(&gathering.mutex);
    join_threads(threads, COUNT_OF(threads));
  }
}

enum { CAPACITY = 2, ITEMS = 3000, PAIRS = 4 };

typedef struct queue {
  lock2_mutex_t mutex;
  lock2_cond_t has_room;
  lock2_cond_t has_item;
  uint32_t roles; /* Atomic. */
  uint32_t length;
  uint32_t items[CAPACITY];
  uint64_t sum;
} queue_t;

/* Half of the signals are sent under the mutex and half after it. */
static void produce_or_consume(void *argument) {
  queue_t *queue = argument;
  const bool produces = lock2_atomic_add_u32(&queue->roles, 1) % 2 == 0;
  lock2_cond_t *awaited = produces ? &queue->has_room : &queue->has_item;
  lock2_cond_t *caused = produces ? &queue->has_item : &queue->has_room;
  for (uint32_t item = 1; item <= ITEMS; item++) {
    lock2_mutex_lock(&queue->mutex);
    while (queue->length == (produces ? CAPACITY : 0)) lock2_cond_wait(awaited, &queue->mutex);
    if (produces) {
      queue->items[queue->length++] = item;
    } else {
      queue->sum += queue->items[--queue->length];
    }
    if (item % 2 == 0) lock2_cond_signal(caused);
    lock2_mutex_unlock(&queue->mutex);
    if (item % 2 != 0) lock2_cond_signal(caused);
  }
}

TEST(a_bounded_queue_delivers_every_item) {
  queue_t queue = {0};
  run_threads((size_t)2 * PAIRS, produce_or_consume, &queue);
  assert_int_equal(queue.sum, (uint64_t)PAIRS * ITEMS * (ITEMS + 1) / 2);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(a_signal_with_no_waiter_is_not_kept),
      CASE(each_signal_wakes_the_oldest_waiter_alone),
      CASE(a_broadcast_under_the_mutex_wakes_all_once_it_is_released),
      CASE(a_later_waiter_steals_no_signal),
      CASE(a_signal_that_races_a_timeout_still_wakes_a_waiter),
      CASE(it_may_be_freed_right_after_a_broadcast_even_as_waiters_time_out),
      CASE(the_last_waiter_may_free_it_while_the_signal_returns),
      CASE(a_deadline_that_has_passed_times_out_however_busy_the_signaller),
      CASE(one_that_is_zeroed_or_restored_from_a_copy_after_a_broadcast_loses_no_signal),
      CASE(a_bounded_queue_delivers_every_item),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
