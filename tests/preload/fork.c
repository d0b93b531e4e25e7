/* A forked child inherits locks whose waiters do not exist in it. */
#include "harness.h"

static pid_t (*const forks[])(void) = {fork, _Fork};

static void reuse_mutex(void *mutex) {
  CHECK(pthread_mutex_unlock(mutex) == 0);
  CHECK(pthread_mutex_lock(mutex) == 0);
  const pthread_t waiter = start_asleep(pass_mutex, mutex);
  CHECK(pthread_mutex_unlock(mutex) == 0);
  join_thread(waiter);
  contend_for_mutex(mutex);
}

static void reuse_mutex_in_grandchild_too(void *mutex) {
  const pthread_t waiter = start_asleep(pass_mutex, mutex);
  CHECK(child_succeeds(_Fork, reuse_mutex, mutex));
  CHECK(pthread_mutex_unlock(mutex) == 0);
  join_thread(waiter);
}

/* No thread holds a lock of malloc's or stdio's at these forks, so even _Fork's child may use both. */
TEST(a_child_reuses_a_mutex_that_had_sleeping_waiters) {
  for (size_t index = 0; index < COUNT_OF(forks); index++) {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    assert_int_equal(pthread_mutex_lock(&mutex), 0);
    const pthread_t threads[] = {start_asleep(pass_mutex, &mutex), start_asleep(pass_mutex, &mutex)};
    sleep_ns(10 * MILLISECOND); /* Long enough for both to sleep with no timer. */
    assert_true(child_succeeds(forks[index], reuse_mutex, &mutex));
    assert_true(child_succeeds(forks[index], reuse_mutex_in_grandchild_too, &mutex));
    assert_int_equal(pthread_mutex_unlock(&mutex), 0);
    join_threads(threads, COUNT_OF(threads));
  }
}

static pthread_mutex_t busy = PTHREAD_MUTEX_INITIALIZER;
static event_t done;

static void hammer(void *unused) {
  (void)unused;
  while (!event_is_set(&done)) pass_mutex(&busy);
}

static void lock_busy(void) { CHECK(pthread_mutex_lock(&busy) == 0); }
static void unlock_busy(void) { CHECK(pthread_mutex_unlock(&busy) == 0); }
static void contend(void *mutex) { contend_for_mutex(mutex); }

static void fork_amid_contention(void *unused) {
  (void)unused;
  CHECK(pthread_atfork(lock_busy, unlock_busy, unlock_busy) == 0);
  const pthread_t threads[] = {start_thread(hammer, NULL), start_thread(hammer, NULL), start_thread(hammer, NULL)};
  for (int round = 0; round < 10; round++) CHECK(child_succeeds(fork, contend, &busy));
  event_set(&done);
  join_threads(threads, COUNT_OF(threads));
}

TEST(atfork_handlers_pass_on_a_mutex_that_others_spin_for) {
  assert_true(child_succeeds(fork, fork_amid_contention, NULL));
}

static void fail_to_unlock(void *mutex) { CHECK(pthread_mutex_unlock(mutex) == EPERM); }

TEST(a_child_does_not_own_an_inherited_checking_mutex) {
  for (int type = PTHREAD_MUTEX_RECURSIVE; type <= PTHREAD_MUTEX_ERRORCHECK; type++) {
    pthread_mutex_t mutex;
    init_mutex(&mutex, type);
    assert_int_equal(pthread_mutex_lock(&mutex), 0);
    for (size_t index = 0; index < COUNT_OF(forks); index++) {
      assert_true(child_succeeds(forks[index], fail_to_unlock, &mutex));
    }
  }
}

static void reuse_flag(void *flag) {
  const pthread_t waiter = start_asleep(await_flag, flag);
  raise_flag(flag);
  join_thread(waiter);
  CHECK(pthread_cond_destroy(&((flag_t *)flag)->cond) == 0);
}

static void reuse_rwlock(void *rwlock) {
  CHECK(pthread_rwlock_unlock(rwlock) == 0);
  contend_for_rwlock(rwlock);
}

TEST(a_child_reuses_a_condition_and_a_rwlock_that_had_waiters) {
  if (!is_preloaded()) skip(); /* glibc hands both to the waiters that are gone. */
  flag_t flag = {0};
  pthread_rwlock_t rwlock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  assert_int_equal(pthread_rwlock_rdlock(&rwlock), 0);
  const pthread_t threads[] = {start_asleep(await_flag, &flag), start_asleep(pass_as_writer, &rwlock)};
  const pthread_t reader = start_asleep(pass_as_reader, &rwlock);
  for (size_t index = 0; index < COUNT_OF(forks); index++) {
    assert_true(child_succeeds(forks[index], reuse_flag, &flag));
    assert_true(child_succeeds(forks[index], reuse_rwlock, &rwlock));
  }
  raise_flag(&flag);
  assert_int_equal(pthread_rwlock_unlock(&rwlock), 0);
  join_threads(threads, COUNT_OF(threads));
  join_thread(reader);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(a_child_reuses_a_mutex_that_had_sleeping_waiters),
      CASE(atfork_handlers_pass_on_a_mutex_that_others_spin_for),
      CASE(a_child_does_not_own_an_inherited_checking_mutex),
      CASE(a_child_reuses_a_condition_and_a_rwlock_that_had_waiters),
  };
  return RUN_TESTS(tests);
}
