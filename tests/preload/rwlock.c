/* pthread_rwlock_t: glibc's preferences and errors. */
#include <sched.h>
#include <sys/resource.h>

#include "harness.h"

#define EACH_PREFERENCE \
  for (int preference = 0; preference <= PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP; preference++)

/* The preload keeps a thread's first few read holds in a row of a table, and later ones elsewhere. */
static void overlap_reads(pthread_rwlock_t *rwlock) {
  for (int depth = 0; depth < 100; depth++) CHECK(pthread_rwlock_rdlock(rwlock) == 0);
  for (int depth = 0; depth < 100; depth++) CHECK(pthread_rwlock_unlock(rwlock) == 0);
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

static void fail_to_try(void *rwlock) {
  for (int tries = 0; tries < 1000; tries++) {
    CHECK(pthread_rwlock_tryrdlock(rwlock) == EBUSY && pthread_rwlock_trywrlock(rwlock) == EBUSY);
  }
}

static atomic_int writes;

static void write_once(void *rwlock) {
  CHECK(pthread_rwlock_wrlock(rwlock) == 0);
  writes++;
  CHECK(pthread_rwlock_unlock(rwlock) == 0);
}

TEST(try_locks_respect_the_writer_preferring_kind) {
  pthread_rwlock_t rwlock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  for (writes = 0; writes < 10;) {
    const int before = writes;
    assert_int_equal(pthread_rwlock_tryrdlock(&rwlock), 0);
    const pthread_t writer = start_asleep(write_once, &rwlock);
    run_threads(2, fail_to_try, &rwlock);
    assert_int_equal(pthread_rwlock_unlock(&rwlock), 0);
    AWAIT(pthread_rwlock_tryrdlock(&rwlock) == 0);
    assert_int_equal(writes, before + 1);
    assert_int_equal(pthread_rwlock_unlock(&rwlock), 0);
    join_thread(writer);
  }
}

static void await_endless_sleep(pthread_t thread) {
  futex_wait_t wait;
  AWAIT((wait = futex_wait_of(thread_id_of(thread))).address != 0 && !wait.has_timer);
}

static void read_after_a_write(void *rwlock) {
  CHECK(pthread_rwlock_rdlock(rwlock) == 0 && writes == 1 && pthread_rwlock_unlock(rwlock) == 0);
}

TEST(the_writer_preferring_kind_serves_a_later_writer_before_a_reader) {
  pthread_rwlock_t rwlock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  writes = 0;
  assert_int_equal(pthread_rwlock_wrlock(&rwlock), 0);
  const pthread_t reader = start_asleep(read_after_a_write, &rwlock);
  const pthread_t writer = start_asleep(write_once, &rwlock);
  await_endless_sleep(reader);
  await_endless_sleep(writer);
  assert_int_equal(pthread_rwlock_unlock(&rwlock), 0);
  join_thread(reader);
  join_thread(writer);
}

TEST(a_looping_reader_lets_a_waiting_writer_in) {
  EACH_PREFERENCE {
    pthread_rwlock_t rwlock;
    init_rwlock(&rwlock, false, preference);
    assert_int_equal(pthread_rwlock_rdlock(&rwlock), 0);
    for (writes = 0; writes < 10;) {
      const int before = writes;
      const pthread_t writer = start_asleep(write_once, &rwlock);
      CHECK(pthread_rwlock_unlock(&rwlock) == 0 && pthread_rwlock_rdlock(&rwlock) == 0);
      assert_int_equal(writes, before + 1);
      join_thread(writer);
    }
    assert_int_equal(pthread_rwlock_unlock(&rwlock), 0);
  }
}

static pid_t reader_id;
static event_t reads_are_over;

/* A write counts once the reader sleeps behind it, so the count does not depend on how soon threads get a CPU. */
static void write_in_a_loop(void *rwlock) {
  put_off_timers();
  while (!event_is_set(&reads_are_over)) {
    CHECK(pthread_rwlock_wrlock(rwlock) == 0);
    while (!event_is_set(&reads_are_over) && futex_wait_of(reader_id).address == 0) sched_yield();
    writes++;
    CHECK(pthread_rwlock_unlock(rwlock) == 0);
  }
}

/* The preload lets the next writer go on if the woken reader is slow to get a CPU, so the bound is on the average. */
TEST(a_blocked_reader_gets_in_between_looping_writers) {
  enum { READS = 20 };
  pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
  pthread_t writers[3];
  reader_id = gettid();
  writes = 0;
  for (size_t index = 0; index < COUNT_OF(writers); index++) writers[index] = start_thread(write_in_a_loop, &rwlock);
  for (int read = 0; read < READS; read++) {
    AWAIT(pthread_rwlock_tryrdlock(&rwlock) == EBUSY || pthread_rwlock_unlock(&rwlock) != 0);
    pass_as_reader(&rwlock);
  }
  const int waited_out = writes;
  event_set(&reads_are_over);
  join_threads(writers, COUNT_OF(writers));
  assert_true(waited_out >= READS && waited_out <= 4 * READS);
}

static pthread_rwlock_t crowded = PTHREAD_RWLOCK_INITIALIZER;
static atomic_int requests;
static atomic_long sleeps_to_serve;

static void make_request(void *unused) {
  (void)unused;
  CHECK((requests++ % 2 == 0 ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&crowded) == 0);
  struct rusage usage;
  CHECK(getrusage(RUSAGE_THREAD, &usage) == 0);
  sleeps_to_serve += usage.ru_nvcsw;
  sleep_ns(20 * MICROSECOND);
  CHECK(pthread_rwlock_unlock(&crowded) == 0);
}

TEST(a_herd_of_readers_and_writers_drains_with_few_context_switches) {
  static pthread_t herd[1000];
  assert_int_equal(pthread_rwlock_wrlock(&crowded), 0);
  for (size_t index = 0; index < COUNT_OF(herd); index++) herd[index] = start_thread(make_request, NULL);
  AWAIT(requests == COUNT_OF(herd));
  await_others_asleep();
  for (size_t index = 0; index < COUNT_OF(herd); index++) sleeps_to_serve -= sleeps_so_far(thread_id_of(herd[index]));
  assert_int_equal(pthread_rwlock_unlock(&crowded), 0);
  join_threads(herd, COUNT_OF(herd));
  assert_true(sleeps_to_serve >= 0 && (size_t)sleeps_to_serve <= 2 * COUNT_OF(herd));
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
      CASE(try_locks_respect_the_writer_preferring_kind),
      CASE(the_writer_preferring_kind_serves_a_later_writer_before_a_reader),
      CASE(a_looping_reader_lets_a_waiting_writer_in),
      CASE(a_blocked_reader_gets_in_between_looping_writers),
      CASE(a_herd_of_readers_and_writers_drains_with_few_context_switches),
      CASE(a_writer_that_times_out_lets_in_the_readers_behind_it),
      CASE(the_writer_gets_edeadlk_for_locking_again),
      CASE(a_bad_deadline_is_refused_even_when_the_rwlock_is_free),
      CASE(destroy_always_succeeds_and_changes_nothing),
      CASE(init_forgets_the_readers_of_a_held_rwlock),
      CASE(another_thread_may_release_a_read_lock),
  };
  return RUN_TESTS(tests);
}
