/* Waiting for a mutex through io_uring. */
#define _GNU_SOURCE
#include "loop.h"

TEST(a_free_mutex_is_taken_with_nothing_queued) {
  loop_t loop;
  open_loop(&loop, 8, 0);
  assert_int_equal(lock2_uring_lock(&loop.request, &loop.mutex), 0);
  assert_int_equal(io_uring_sq_ready(&loop.ring), 0);
  assert_false(lock2_mutex_trylock(&loop.mutex));
  close_loop(&loop);
}

TEST(the_loop_carries_on_while_it_waits) {
  loop_t loop;
  open_loop(&loop, 8, 0);
  wait_behind_caller(&loop);
  struct io_uring_sqe *other = io_uring_get_sqe(&loop.ring);
  io_uring_prep_nop(other);
  io_uring_sqe_set_data64(other, 7);
  for (completion_t cqe; (cqe = next_completion(&loop.ring)).user_data != 7;) {
    assert_int_equal(lock2_uring_continue(&loop.request, cqe.res), EINPROGRESS);
  }
  lock2_mutex_unlock(&loop.mutex);
  assert_int_equal(finish(&loop, EINPROGRESS), 0);
  assert_false(lock2_mutex_trylock(&loop.mutex));
  close_loop(&loop);
}

/* A timer would hide a lost wake-up, and a slow machine lets it fire first, so this asks for one win in many tries. */
TEST(an_unlock_and_not_the_timer_completes_a_submitted_request) {
  loop_t loop;
  open_loop(&loop, 8, 0);
  int res = -ECANCELED;
  for (int tries = 0; tries < 200 && res == -ECANCELED; tries++) {
    wait_behind_caller(&loop);
    assert_int_equal(io_uring_submit(&loop.ring), 2);
    lock2_mutex_unlock(&loop.mutex);
    res = next_completion(&loop.ring).res;
    assert_int_equal(lock2_uring_continue(&loop.request, res), 0);
    lock2_mutex_unlock(&loop.mutex);
  }
  assert_int_equal(res, 0);
  close_loop(&loop);
}

TEST(an_unlock_before_the_submit_is_not_lost) {
  loop_t loop;
  open_loop(&loop, 8, 0);
  wait_behind_caller(&loop);
  lock2_mutex_unlock(&loop.mutex);
  assert_int_equal(next_completion(&loop.ring).res, -EAGAIN);
  assert_int_equal(lock2_uring_continue(&loop.request, -EAGAIN), 0);
  close_loop(&loop);
}

TEST(the_timer_finds_a_release_that_missed_the_request) {
  loop_t loop;
  open_loop(&loop, 8, 0);
  const uint64_t rescues = lock2_counters_get().rescues;
  wait_behind_caller(&loop);
  release_unseen(&loop.mutex);
  assert_int_equal(continue_once(&loop), 0);
  assert_int_equal(lock2_counters_get().rescues, rescues + 1);
  close_loop(&loop);
}

TEST(a_request_keeps_its_place_through_timers_and_lost_races) {
  loop_t first;
  loop_t second;
  open_loop(&first, 8, 0);
  open_loop(&second, 8, 0);
  wait_behind_caller(&first);
  assert_int_equal(lock2_uring_lock(&second.request, &first.mutex), EINPROGRESS);
  for (int round = 0; round < 3; round++) {
    assert_int_equal(continue_once(&first), EINPROGRESS);
    lock2_mutex_unlock(&first.mutex);
    assert_true(lock2_mutex_trylock(&first.mutex));
    assert_int_equal(continue_once(&first), EINPROGRESS);
  }
  lock2_mutex_unlock(&first.mutex);
  assert_int_equal(next_completion(&first.ring).res, -EAGAIN);
  assert_int_equal(lock2_uring_continue(&first.request, -EAGAIN), 0);
  lock2_mutex_unlock(&first.mutex);
  assert_int_equal(next_completion(&second.ring).res, -EAGAIN);
  assert_int_equal(lock2_uring_continue(&second.request, -EAGAIN), 0);
  close_loop(&first);
  close_loop(&second);
}

TEST(a_release_is_kept_for_a_request_that_keeps_losing) {
  loop_t old;
  loop_t newcomer;
  open_loop(&old, 8, 0);
  open_loop(&newcomer, 8, 0);
  wait_behind_caller(&old);
  assert_int_equal(continue_once(&old), EINPROGRESS);
  for (int losses = 0; losses < 4; losses++) {
    lock2_mutex_unlock(&old.mutex);
    assert_true(lock2_mutex_trylock(&old.mutex));
    assert_int_equal(continue_once(&old), EINPROGRESS);
  }
  lock2_mutex_unlock(&old.mutex);
  assert_int_equal(lock2_uring_lock(&newcomer.request, &old.mutex), EINPROGRESS);
  assert_int_equal(continue_once(&old), 0);
  lock2_mutex_unlock(&old.mutex);
  assert_int_equal(continue_once(&newcomer), 0);
  close_loop(&old);
  close_loop(&newcomer);
}

static void lock_and_unlock(void *mutex) {
  lock2_mutex_lock(mutex);
  lock2_mutex_unlock(mutex);
}

TEST(a_thread_gets_past_a_loop_that_has_stalled) {
  loop_t loop;
  open_loop(&loop, 8, 0);
  wait_behind_caller(&loop);
  assert_int_equal(continue_once(&loop), EINPROGRESS);
  const pthread_t thread = start_asleep(lock_and_unlock, &loop.mutex);
  await_naps_over();
  lock2_mutex_unlock(&loop.mutex);
  join_thread(thread);
  assert_int_equal(finish(&loop, EINPROGRESS), 0);
  close_loop(&loop);
}

TEST(a_cancelled_request_completes_once_and_leaves_the_mutex_alone) {
  for (int submitted = 0; submitted < 2; submitted++) {
    loop_t loop;
    open_loop(&loop, 8, 0);
    wait_behind_caller(&loop);
    if (submitted) assert_int_equal(io_uring_submit(&loop.ring), 2);
    lock2_uring_cancel(&loop.request);
    assert_false(has_queued_waits(&loop.mutex));
    poison(&loop.mutex, sizeof loop.mutex);
    lock2_uring_cancel(&loop.request);
    const int res = next_completion(&loop.ring).res;
    if (!submitted) assert_int_equal(res, -EAGAIN);
    assert_int_equal(lock2_uring_continue(&loop.request, res), ECANCELED);
    assert_true(is_poisoned(&loop.mutex, sizeof loop.mutex));
    close_loop(&loop);
  }
}

TEST(cancelling_a_woken_request_passes_the_wake_up_on) {
  loop_t first;
  loop_t second;
  open_loop(&first, 8, 0);
  open_loop(&second, 8, 0);
  wait_behind_caller(&first);
  assert_int_equal(lock2_uring_lock(&second.request, &first.mutex), EINPROGRESS);
  lock2_mutex_unlock(&first.mutex);
  lock2_uring_cancel(&first.request);
  assert_int_equal(continue_once(&first), ECANCELED);
  assert_int_equal(next_completion(&second.ring).res, -EAGAIN);
  assert_int_equal(lock2_uring_continue(&second.request, -EAGAIN), 0);
  close_loop(&first);
  close_loop(&second);
}

TEST(a_request_times_out_on_either_clock_and_never_early) {
  loop_t loop;
  open_loop(&loop, 8, 0);
  lock2_mutex_lock(&loop.mutex);
  for (lock2_clock_t clock = LOCK2_CLOCK_REALTIME; clock <= LOCK2_CLOCK_MONOTONIC; clock++) {
    const uint64_t parks = lock2_counters_get().parks;
    const struct timespec deadline = lock2_deadline_after(clock, 20 * MILLISECOND);
    assert_int_equal(finish(&loop, lock2_uring_lock_until(&loop.request, &loop.mutex, clock, &deadline)), ETIMEDOUT);
    assert_true(clock_ns(clock) >= to_ns(deadline));
    assert_true(lock2_counters_get().parks - parks < 20);
    assert_false(has_queued_waits(&loop.mutex));
    assert_int_equal(lock2_uring_lock_until(&loop.request, &loop.mutex, clock, &deadline), ETIMEDOUT);
  }
  close_loop(&loop);
}

TEST(a_full_queue_is_submitted_to_make_room) {
  const unsigned modes[] = {0, IORING_SETUP_SQPOLL, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN};
  for (size_t mode = 0; mode < COUNT_OF(modes); mode++) {
    loop_t loop;
    open_loop(&loop, 2, modes[mode]);
    struct io_uring_sqe *other = io_uring_get_sqe(&loop.ring);
    io_uring_prep_nop(other);
    io_uring_sqe_set_data64(other, 7);
    wait_behind_caller(&loop);
    assert_int_equal(next_completion(&loop.ring).user_data, 7);
    assert_int_equal(continue_once(&loop), EINPROGRESS);
    lock2_mutex_unlock(&loop.mutex);
    assert_int_equal(finish(&loop, EINPROGRESS), 0);
    close_loop(&loop);
  }
}

enum { RACERS = 5, ROUNDS = 600 };

typedef struct race {
  lock2_mutex_t mutex;
  uint32_t racers;
  int count;
} race_t;

static int lock_or_give_up(loop_t *loop, lock2_mutex_t *mutex, uint64_t *seed) {
  const struct timespec deadline = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, random_below(seed, 200000));
  const int result = lock2_uring_lock_until(&loop->request, mutex, LOCK2_CLOCK_MONOTONIC,
                                            random_below(seed, 3) == 0 ? &deadline : NULL);
  if (random_below(seed, 3) == 0) {
    CHECK(io_uring_submit(&loop->ring) >= 0);
    lock2_uring_cancel(&loop->request);
  }
  return finish(loop, result);
}

static void race_for_mutex(void *argument) {
  race_t *race = argument;
  const uint32_t racer = lock2_atomic_add_u32(&race->racers, 1);
  uint64_t seed = racer;
  loop_t loop;
  open_loop(&loop, 8, 0);
  for (int round = 0; round < ROUNDS; round++) {
    if (racer % 2 == 0) {
      lock2_mutex_lock(&race->mutex);
    } else {
      for (int error; (error = lock_or_give_up(&loop, &race->mutex, &seed)) != 0;) {
        CHECK(error == ECANCELED || error == ETIMEDOUT);
      }
    }
    const int seen = race->count;
    if (random_below(&seed, 4) == 0) sleep_ns(MICROSECOND);
    race->count = seen + 1;
    lock2_mutex_unlock(&race->mutex);
  }
  close_loop(&loop);
}

TEST(threads_and_loops_that_cancel_and_time_out_exclude_each_other) {
  race_t race = {0};
  run_threads(RACERS, race_for_mutex, &race);
  assert_int_equal(race.count, RACERS * ROUNDS);
  assert_false(has_queued_waits(&race.mutex));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(a_free_mutex_is_taken_with_nothing_queued),
      CASE(the_loop_carries_on_while_it_waits),
      CASE(an_unlock_and_not_the_timer_completes_a_submitted_request),
      CASE(an_unlock_before_the_submit_is_not_lost),
      CASE(the_timer_finds_a_release_that_missed_the_request),
      CASE(a_request_keeps_its_place_through_timers_and_lost_races),
      CASE(a_release_is_kept_for_a_request_that_keeps_losing),
      CASE(a_thread_gets_past_a_loop_that_has_stalled),
      CASE(a_cancelled_request_completes_once_and_leaves_the_mutex_alone),
      CASE(cancelling_a_woken_request_passes_the_wake_up_on),
      CASE(a_request_times_out_on_either_clock_and_never_early),
      CASE(a_full_queue_is_submitted_to_make_room),
      CASE(threads_and_loops_that_cancel_and_time_out_exclude_each_other),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
