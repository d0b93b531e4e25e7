#include "suite.h"

static const struct timespec long_ago = {0, 0};

TEST(every_form_of_lock_adds_a_level_and_every_unlock_takes_one) {
  lock2_recursive_t mutex = LOCK2_RECURSIVE_INIT;
  assert_int_equal(lock2_recursive_lock(&mutex), 0);
  assert_int_equal(lock2_recursive_lock(&mutex), 0);
  assert_true(lock2_recursive_trylock(&mutex));
  assert_int_equal(lock2_recursive_lock_until(&mutex, LOCK2_CLOCK_REALTIME, &long_ago), 0);
  for (uint32_t depth = 4; depth != 0; depth--) {
    assert_true(lock2_recursive_held(&mutex));
    assert_int_equal(lock2_recursive_depth(&mutex), depth);
    assert_int_equal(lock2_recursive_unlock(&mutex), 0);
  }
  assert_false(lock2_recursive_held(&mutex));
  assert_int_equal(lock2_recursive_depth(&mutex), 0);
  assert_int_equal(lock2_recursive_unlock(&mutex), EPERM);
}

static void be_a_stranger(void *mutex) {
  lock2_cond_t cond = LOCK2_COND_INIT;
  CHECK(!lock2_recursive_held(mutex));
  CHECK(lock2_recursive_depth(mutex) == 0);
  CHECK(lock2_recursive_unlock(mutex) == EPERM);
  CHECK(lock2_cond_wait_recursive(&cond, mutex) == EPERM);
  CHECK(!lock2_recursive_trylock(mutex));
  CHECK(lock2_recursive_lock_until(mutex, LOCK2_CLOCK_REALTIME, &long_ago) == ETIMEDOUT);
  CHECK(!lock2_recursive_held(mutex));
}

TEST(a_stranger_is_refused_at_every_depth_and_changes_nothing) {
  lock2_recursive_t mutex = LOCK2_RECURSIVE_INIT;
  lock2_recursive_lock(&mutex);
  lock2_recursive_lock(&mutex);
  for (uint32_t depth = 2; depth != 0; depth--) {
    run_threads(1, be_a_stranger, &mutex);
    assert_int_equal(lock2_recursive_depth(&mutex), depth);
    assert_int_equal(lock2_recursive_unlock(&mutex), 0);
  }
}

TEST(the_depth_stops_at_its_limit) {
  lock2_recursive_t mutex = LOCK2_RECURSIVE_INIT;
  lock2_recursive_lock(&mutex);
  mutex.reentries = LOCK2_RECURSIVE_MAX_DEPTH - 2; /* Getting there by locking takes seconds. */
  assert_int_equal(lock2_recursive_lock(&mutex), 0);
  assert_int_equal(lock2_recursive_lock(&mutex), EAGAIN);
  assert_false(lock2_recursive_trylock(&mutex));
  assert_int_equal(lock2_recursive_lock_until(&mutex, LOCK2_CLOCK_MONOTONIC, NULL), EAGAIN);
  assert_int_equal(lock2_recursive_depth(&mutex), LOCK2_RECURSIVE_MAX_DEPTH);
  assert_int_equal(lock2_recursive_unlock(&mutex), 0);
  assert_int_equal(lock2_recursive_depth(&mutex), LOCK2_RECURSIVE_MAX_DEPTH - 1);
  mutex.reentries = 0;
  assert_int_equal(lock2_recursive_unlock(&mutex), 0);
}

typedef struct meeting {
  lock2_recursive_t mutex;
  lock2_cond_t cond;
  uint32_t visitors_depth;
} meeting_t;

static void visit(void *argument) {
  meeting_t *meeting = argument;
  lock2_recursive_lock(&meeting->mutex);
  meeting->visitors_depth = lock2_recursive_depth(&meeting->mutex);
  lock2_cond_signal(&meeting->cond);
  lock2_recursive_unlock(&meeting->mutex);
}

TEST(a_condition_wait_gives_up_every_level_and_restores_them) {
  meeting_t meeting = {0};
  for (int level = 0; level < 3; level++) lock2_recursive_lock(&meeting.mutex);
  const pthread_t visitor = start_thread(visit, &meeting);
  assert_int_equal(lock2_cond_wait_recursive(&meeting.cond, &meeting.mutex), 0);
  join_thread(visitor);
  assert_int_equal(meeting.visitors_depth, 1);
  assert_int_equal(lock2_cond_wait_recursive_until(&meeting.cond, &meeting.mutex, LOCK2_CLOCK_REALTIME, &long_ago),
                   ETIMEDOUT);
  assert_int_equal(lock2_cond_wait_recursive_until(&meeting.cond, &meeting.mutex, -1, &long_ago), EINVAL);
  for (int level = 0; level < 3; level++) assert_int_equal(lock2_recursive_unlock(&meeting.mutex), 0);
  assert_int_equal(lock2_cond_wait_recursive(&meeting.cond, &meeting.mutex), EPERM);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(every_form_of_lock_adds_a_level_and_every_unlock_takes_one),
      CASE(a_stranger_is_refused_at_every_depth_and_changes_nothing),
      CASE(the_depth_stops_at_its_limit),
      CASE(a_condition_wait_gives_up_every_level_and_restores_them),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
