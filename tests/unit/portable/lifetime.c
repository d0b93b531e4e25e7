/* The locks at both ends of a process's and a thread's life. */
#include <stdlib.h>

#include "ways.h"

static subject_t held_since_start[] = {
    {.way = &mutex_way}, {.way = &recursive_way}, {.way = &reader_way}, {.way = &writer_behind_reader_way}};

/* Before main, and before there is a second thread, when the fast paths use no atomic instruction. */
__attribute__((constructor(101))) static void lock_at_start(void) {
  lock2_mutex_t *mutex = &held_since_start[0].mutex;
  lock2_cond_t cond = LOCK2_COND_INIT;
  for (size_t index = 0; index < COUNT_OF(held_since_start); index++) {
    enter(&held_since_start[index]);
    block(&held_since_start[index]);
  }
  struct timespec deadline = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, MILLISECOND);
  CHECK(!lock2_mutex_trylock(mutex));
  CHECK(lock2_mutex_lock_until(mutex, LOCK2_CLOCK_MONOTONIC, &deadline) == ETIMEDOUT);
  deadline = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, MILLISECOND);
  CHECK(lock2_cond_wait_until(&cond, mutex, LOCK2_CLOCK_MONOTONIC, &deadline) == ETIMEDOUT);
}

TEST(a_lock_taken_before_main_excludes_later_threads) {
  for (size_t index = 0; index < COUNT_OF(held_since_start); index++) {
    subject_t *subject = &held_since_start[index];
    const pthread_t waiter = start_asleep(enter, subject);
    assert_int_equal(lock2_atomic_load_u64(&subject->entries), 1);
    unblock(subject);
    join_thread(waiter);
    assert_int_equal(subject->entries, 2);
  }
}

static pthread_key_t entering_key;

static void enter_at_exit(void *subject) { CHECK(pthread_setspecific(entering_key, subject) == 0); }

WAY_TEST(a_thread_can_wait_in_its_key_destructor) {
  assert_int_equal(pthread_key_create(&entering_key, enter), 0);
  block(subject);
  const pthread_t waiter = start_asleep(enter_at_exit, subject);
  unblock(subject);
  join_thread(waiter);
  assert_int_equal(subject->entries, 1);
  pthread_key_delete(entering_key);
}

static void contend_after_main(void) { check_as_new(&held_since_start[0]); }

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(a_lock_taken_before_main_excludes_later_threads),
      WAY_CASES(a_thread_can_wait_in_its_key_destructor),
  };
  atexit(contend_after_main);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
