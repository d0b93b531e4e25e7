/* pthread_rwlock_t: glibc's preferences and errors. */
#include "harness.h"

#define EACH_PREFERENCE \
  for (int preference = 0; preference <= PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP; preference++)

/* Readers that overlap this much are ones that the preload moves out of the lock's own word. */
static void overlap_reads(pthread_rwlock_t *rwlock) {
  CHECK(pthread_rwlock_rdlock(rwlock) == 0);
  for (int round = 0; round < 1000; round++) pass_as_reader(rwlock);
  CHECK(pthread_rwlock_unlock(rwlock) == 0);
}

TEST(every_kind_excludes) {
  EACH_PREFERENCE {
    for (int shared = 0; shared < 2; shared++) {
      pthread_rwlock_t rwlock;
      init_rwlock(&rwlock, shared, preference);
      overlap_reads(&rwlock);
      contend_for_rwlock(&rwlock);
    }
  }
}

TEST(a_reader_may_lock_again_while_a_writer_waits) {
  for (int variant = 0; variant < 4; variant++) {
    pthread_rwlock_t rwlock;
    init_rwlock(&rwlock, false, variant & 1 ? PTHREAD_RWLOCK_PREFER_WRITER_NP : PTHREAD_RWLOCK_DEFAULT_NP);
    if (variant & 2) overlap_reads(&rwlock);
    assert_int_equal(pthread_rwlock_rdlock(&rwlock), 0);
    const pthread_t writer = start_asleep(pass_as_writer, &rwlock);
    sleep_ns(10 * MILLISECOND);
    pass_as_reader(&rwlock);
    assert_int_equal(pthread_rwlock_tryrdlock(&rwlock), 0);
    CHECK(pthread_rwlock_unlock(&rwlock) == 0 && pthread_rwlock_unlock(&rwlock) == 0);
    join_thread(writer);
  }
}

TEST(the_writer_preferring_kind_keeps_readers_behind_a_waiting_writer) {
  for (int overlapped = 0; overlapped < 2; overlapped++) {
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    if (overlapped) overlap_reads(&rwlock);
    assert_int_equal(pthread_rwlock_rdlock(&rwlock), 0);
    const pthread_t writer = start_asleep(pass_as_writer, &rwlock);
    assert_int_equal(pthread_rwlock_tryrdlock(&rwlock), EBUSY);
    const struct timespec deadline = time_in(CLOCK_REALTIME, 10 * MILLISECOND);
    assert_int_equal(pthread_rwlock_timedrdlock(&rwlock, &deadline), ETIMEDOUT);
    assert_int_equal(pthread_rwlock_unlock(&rwlock), 0);
    join_thread(writer);
  }
}

static void fail_to_write(void *rwlock) {
  const struct timespec deadline = time_in(CLOCK_MONOTONIC, 20 * MILLISECOND);
  CHECK(pthread_rwlock_clockwrlock(rwlock, CLOCK_MONOTONIC, &deadline) == ETIMEDOUT);
}

TEST(a_writer_that_times_out_lets_in_the_readers_behind_it) {
  pthread_rwlock_t rwlock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  assert_int_equal(pthread_rwlock_rdlock(&rwlock), 0);
  const pthread_t writer = start_thread(fail_to_write, &rwlock);
  sleep_ns(5 * MILLISECOND);
  join_thread(start_thread(pass_as_reader, &rwlock));
  join_thread(writer);
}

TEST(the_writer_gets_edeadlk_for_locking_again) {
  EACH_PREFERENCE {
    const struct timespec later = time_in(CLOCK_REALTIME, PATIENCE);
    pthread_rwlock_t rwlock;
    init_rwlock(&rwlock, false, preference);
    assert_int_equal(pthread_rwlock_trywrlock(&rwlock), 0);
    assert_int_equal(pthread_rwlock_rdlock(&rwlock), EDEADLK);
    assert_int_equal(pthread_rwlock_wrlock(&rwlock), EDEADLK);
    assert_int_equal(pthread_rwlock_timedrdlock(&rwlock, &later), EDEADLK);
    assert_int_equal(pthread_rwlock_timedwrlock(&rwlock, &later), EDEADLK);
    assert_int_equal(pthread_rwlock_tryrdlock(&rwlock), EBUSY);
    assert_int_equal(pthread_rwlock_trywrlock(&rwlock), EBUSY);
  }
}

TEST(a_bad_deadline_is_refused_even_when_the_rwlock_is_free) {
  pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
  const struct timespec bad = {0, SECOND};
  const struct timespec past = {1, 0};
  assert_int_equal(pthread_rwlock_timedrdlock(&rwlock, &bad), EINVAL);
  assert_int_equal(pthread_rwlock_timedwrlock(&rwlock, &bad), EINVAL);
  assert_int_equal(pthread_rwlock_clockrdlock(&rwlock, CLOCK_BOOTTIME, &past), EINVAL);
  assert_int_equal(pthread_rwlock_clockwrlock(&rwlock, CLOCK_BOOTTIME, &past), EINVAL);
  assert_int_equal(pthread_rwlock_timedwrlock(&rwlock, &past), 0);
}

TEST(destroy_always_succeeds_and_changes_nothing) {
  pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
  assert_int_equal(pthread_rwlock_wrlock(&rwlock), 0);
  assert_int_equal(pthread_rwlock_destroy(&rwlock), 0);
  assert_int_equal(pthread_rwlock_tryrdlock(&rwlock), EBUSY);
  assert_int_equal(pthread_rwlock_unlock(&rwlock), 0);
  contend_for_rwlock(&rwlock);
}

TEST(init_forgets_the_readers_of_a_held_rwlock) {
  pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
  overlap_reads(&rwlock);
  assert_int_equal(pthread_rwlock_rdlock(&rwlock), 0);
  assert_int_equal(pthread_rwlock_init(&rwlock, NULL), 0);
  overlap_reads(&rwlock);
  assert_int_equal(pthread_rwlock_trywrlock(&rwlock), 0);
}

static void unlock(void *rwlock) { CHECK(pthread_rwlock_unlock(rwlock) == 0); }

TEST(another_thread_may_release_a_read_lock) {
  pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
  overlap_reads(&rwlock);
  assert_int_equal(pthread_rwlock_rdlock(&rwlock), 0);
  join_thread(start_thread(unlock, &rwlock));
  assert_int_equal(pthread_rwlock_trywrlock(&rwlock), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(every_kind_excludes),
      CASE(a_reader_may_lock_again_while_a_writer_waits),
      CASE(the_writer_preferring_kind_keeps_readers_behind_a_waiting_writer),
      CASE(a_writer_that_times_out_lets_in_the_readers_behind_it),
      CASE(the_writer_gets_edeadlk_for_locking_again),
      CASE(a_bad_deadline_is_refused_even_when_the_rwlock_is_free),
      CASE(destroy_always_succeeds_and_changes_nothing),
      CASE(init_forgets_the_readers_of_a_held_rwlock),
      CASE(another_thread_may_release_a_read_lock),
  };
  return RUN_TESTS(tests);
}
