/* Waits that sleep through a lock2_waiter_t. */
#include <lock2/async.h>

#include "gathering.h"
#include "ways.h"

/* A binary semaphore that polls, and checks that it is used as waiter.h promises. All of it is atomic. */
typedef struct sleeper {
  uint32_t suspends;
  uint32_t resumes;
  uint32_t consumed;
  int32_t last_clock;
  int64_t latest_deadline;
} sleeper_t;

static bool suspend(void *context, lock2_clock_t clock, const struct timespec *deadline) {
  sleeper_t *sleeper = context;
  CHECK(deadline == NULL || (deadline->tv_nsec >= 0 && deadline->tv_nsec < SECOND));
  const int64_t until = deadline == NULL ? INT64_MAX : to_ns(*deadline);
  lock2_atomic_store_i32(&sleeper->last_clock, clock);
  if (until > sleeper->latest_deadline) lock2_atomic_store_i64(&sleeper->latest_deadline, until);
  lock2_atomic_add_u32(&sleeper->suspends, 1);
  while (lock2_atomic_load_u32(&sleeper->resumes) == sleeper->consumed) {
    if (to_ns(lock2_deadline_after(clock, 0)) >= until) return false;
    sleep_ns(20 * MICROSECOND);
  }
  lock2_atomic_add_u32(&sleeper->consumed, 1);
  return true;
}

static void resume(void *context) {
  sleeper_t *sleeper = context;
  const uint32_t consumed = lock2_atomic_load_u32(&sleeper->consumed);
  CHECK(lock2_atomic_add_u32(&sleeper->resumes, 1) == consumed + 1);
}

static bool is_settled(const sleeper_t *sleeper) {
  return lock2_atomic_load_u32(&sleeper->resumes) == sleeper->consumed;
}

static int lock_with(lock2_mutex_t *mutex, sleeper_t *sleeper, lock2_clock_t clock, const struct timespec *deadline) {
  const lock2_waiter_t waiter = {suspend, resume, sleeper};
  const int error = lock2_mutex_lock_with(mutex, &waiter, clock, deadline);
  CHECK(is_settled(sleeper));
  return error;
}

typedef struct scene {
  gathering_t gathering; /* First, so that a pointer to it is one to the scene. */
  sleeper_t sleeper;
} scene_t;

static void pass_through(void *argument) {
  scene_t *scene = argument;
  CHECK(lock_with(&scene->gathering.mutex, &scene->sleeper, LOCK2_CLOCK_MONOTONIC, NULL) == 0);
  scene->gathering.woken++;
  lock2_mutex_unlock(&scene->gathering.mutex);
}

TEST(a_free_mutex_is_taken_without_suspending) {
  scene_t scene = {0};
  pass_through(&scene);
  assert_int_equal(scene.sleeper.suspends, 0);
}

TEST(a_held_mutex_suspends_the_waiter_until_the_unlock) {
  scene_t scene = {0};
  lock2_mutex_lock(&scene.gathering.mutex);
  const pthread_t thread = start_thread(pass_through, &scene);
  AWAIT(lock2_atomic_load_u32(&scene.sleeper.suspends) != 0);
  assert_int_equal(scene.gathering.woken, 0);
  lock2_mutex_unlock(&scene.gathering.mutex);
  join_thread(thread);
  assert_int_equal(scene.gathering.woken, 1);
}

/* On any other clock, setting the wall clock past the deadline would not end the wait. */
TEST(a_realtime_wait_suspends_on_that_clock_and_never_past_its_deadline) {
  lock2_mutex_t mutex = LOCK2_MUTEX_INIT;
  lock2_mutex_lock(&mutex);
  sleeper_t sleeper = {.last_clock = -1};
  while (sleeper.suspends == 0) {
    const struct timespec deadline = lock2_deadline_after(LOCK2_CLOCK_REALTIME, 15 * MILLISECOND);
    assert_int_equal(lock_with(&mutex, &sleeper, LOCK2_CLOCK_REALTIME, &deadline), ETIMEDOUT);
    assert_true(sleeper.latest_deadline <= to_ns(deadline));
  }
  assert_int_equal(sleeper.last_clock, LOCK2_CLOCK_REALTIME);
  assert_int_equal(sleeper.resumes, 0);
  lock2_mutex_unlock(&mutex);
}

static void attend_with_sleeper(void *argument) {
  scene_t *scene = argument;
  gathering_t *gathering = &scene->gathering;
  const lock2_waiter_t waiter = {suspend, resume, &scene->sleeper};
  lock2_mutex_lock(&gathering->mutex);
  gathering->arrived++;
  CHECK(lock2_cond_wait_with(&gathering->cond, &gathering->mutex, &waiter, LOCK2_CLOCK_MONOTONIC, NULL) == 0);
  CHECK(is_settled(&scene->sleeper));
  lock2_mutex_unlock(&gathering->mutex);
}

TEST(a_condition_wait_suspends_for_the_signal_and_again_for_the_mutex) {
  scene_t scene = {0};
  const pthread_t thread = start_attending(&scene.gathering, attend_with_sleeper);
  AWAIT(lock2_atomic_load_u32(&scene.sleeper.suspends) == 1);
  lock2_mutex_lock(&scene.gathering.mutex);
  lock2_cond_signal(&scene.gathering.cond);
  AWAIT(lock2_atomic_load_u32(&scene.sleeper.suspends) > 1);
  lock2_mutex_unlock(&scene.gathering.mutex);
  join_thread(thread);
  assert_true(scene.sleeper.consumed >= 1);
}

typedef struct small_scene {
  lock2_small_mutex_t mutex;
  uint32_t word;
  sleeper_t sleeper;
} small_scene_t;

static void wait_for_word_and_lock(void *argument) {
  small_scene_t *scene = argument;
  const lock2_waiter_t waiter = {suspend, resume, &scene->sleeper};
  CHECK(lock2_wait(&scene->word, 0, &waiter, LOCK2_CLOCK_MONOTONIC, NULL) == 0);
  CHECK(lock2_small_mutex_lock_with(&scene->mutex, &waiter, LOCK2_CLOCK_MONOTONIC, NULL) == 0);
  CHECK(is_settled(&scene->sleeper));
}

TEST(a_word_and_a_small_mutex_suspend_the_waiter_too) {
  small_scene_t scene = {0};
  lock2_small_mutex_lock(&scene.mutex);
  const pthread_t thread = start_thread(wait_for_word_and_lock, &scene);
  AWAIT(lock2_atomic_load_u32(&scene.sleeper.suspends) == 1);
  lock2_atomic_store_u32(&scene.word, 1);
  lock2_wake_one(&scene.word);
  AWAIT(lock2_atomic_load_u32(&scene.sleeper.suspends) > 1);
  lock2_small_mutex_unlock(&scene.mutex);
  join_thread(thread);
  assert_false(lock2_small_mutex_trylock(&scene.mutex));
  lock2_small_mutex_unlock(&scene.mutex);
}

static void contend_in_either_way(void *argument) {
  subject_t *subject = argument;
  uint64_t seed = lock2_atomic_add_u64(&subject->entries, 1);
  for (int entered = 0; entered < 300;) {
    sleeper_t sleeper = {0};
    const struct timespec soon = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, random_below(&seed, 200 * MICROSECOND));
    const uint32_t choice = random_below(&seed, 3);
    if (choice == 0) {
      lock2_mutex_lock(&subject->mutex);
    } else if (lock_with(&subject->mutex, &sleeper, LOCK2_CLOCK_MONOTONIC, choice == 1 ? &soon : NULL) != 0) {
      continue;
    }
    const uint64_t seen = subject->guarded;
    if (++entered % 10 == 0) sleep_ns(20 * MICROSECOND);
    subject->guarded = seen + 1;
    lock2_mutex_unlock(&subject->mutex);
  }
}

WAY_TEST(threads_and_waiters_share_one_mutex_and_no_resume_is_left_over) {
  run_threads(6, contend_in_either_way, subject);
  assert_int_equal(subject->guarded, 6 * 300);
  check_as_new(subject);
}

static void note_notification(void *notified) { lock2_atomic_store_u32(notified, 1); }

static void lock_and_unlock(void *mutex) {
  lock2_mutex_lock(mutex);
  lock2_mutex_unlock(mutex);
}

/* The thread stands for the one that would have to run those waits. */
TEST(a_thread_gets_the_mutex_past_waits_that_nobody_continues) {
  lock2_mutex_t mutex = LOCK2_MUTEX_INIT;
  lock2_async_t waits[4];
  uint32_t notified[COUNT_OF(waits)] = {0};
  lock2_mutex_lock(&mutex);
  for (size_t index = 0; index < COUNT_OF(waits); index++) {
    lock2_async_init(&waits[index], note_notification, &notified[index]);
    assert_int_equal(lock2_async_lock(&waits[index], &mutex), EINPROGRESS);
  }
  const pthread_t thread = start_asleep(lock_and_unlock, &mutex);
  await_naps_over();
  lock2_mutex_unlock(&mutex);
  join_thread(thread);
  assert_true(lock2_atomic_load_u32(&notified[0]));
  for (size_t index = 0; index < COUNT_OF(waits); index++) lock2_async_cancel(&waits[index]);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(a_free_mutex_is_taken_without_suspending),
      CASE(a_held_mutex_suspends_the_waiter_until_the_unlock),
      CASE(a_realtime_wait_suspends_on_that_clock_and_never_past_its_deadline),
      CASE(a_condition_wait_suspends_for_the_signal_and_again_for_the_mutex),
      CASE(a_word_and_a_small_mutex_suspend_the_waiter_too),
      CASE(a_thread_gets_the_mutex_past_waits_that_nobody_continues),
      WAY_CASE(threads_and_waiters_share_one_mutex_and_no_resume_is_left_over, mutex),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
