/* What holds between any two instructions of a call. */
#include <sched.h>
#include <sys/mman.h>

#include "harness.h"
#include "stepper.h"

static int atomics;

static bool count_atomics(const unsigned char *next) {
  atomics += is_atomic(next);
  return true;
}

/* This has to come before any thread, the watchdog included. */
TEST(one_thread_pays_no_atomic_instruction_and_its_lock_outlasts_the_first_thread) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  pass_mutex(&mutex);
  step_through(pass_mutex, &mutex, count_atomics);
  step_through(pass_mutex, &recursive, count_atomics);
  assert_int_equal(atomics, 0);
  assert_int_equal(pthread_mutex_lock(&mutex), 0);
  const pthread_t waiter = start_asleep(pass_mutex, &mutex);
  assert_int_equal(pthread_mutex_unlock(&mutex), 0);
  join_thread(waiter);
  step_through(pass_mutex, &mutex, count_atomics);
  assert_true(atomics > 0);
}

static union {
  pthread_mutex_t mutex;
  pthread_rwlock_t rwlock;
} * page;
static bool is_rwlock;
static pid_t unlocker;
static atomic_bool is_gone;

static void unlock(void *lock) { CHECK((is_rwlock ? pthread_rwlock_unlock(lock) : pthread_mutex_unlock(lock)) == 0); }

static bool unmap_once_free(const unsigned char *next) {
  (void)next;
  if ((is_rwlock ? pthread_rwlock_trywrlock(&page->rwlock) : pthread_mutex_trylock(&page->mutex)) != 0) return true;
  unlock(page);
  is_gone = true;
  CHECK(mprotect(page, sizeof *page, PROT_NONE) == 0);
  return false;
}

/* The waiter has a right to the lock, so it is only kept waiting until the page is back. */
static void fault(int number) {
  (void)number;
  CHECK(gettid() != unlocker);
  AWAIT(!is_gone);
}

static void unlock_into_thin_air(thread_function_t *wait) {
  const pthread_t waiter = wait == NULL ? pthread_self() : start_asleep(wait, page);
  step_through(unlock, page, unmap_once_free);
  CHECK(is_gone || wait != NULL);
  CHECK(mprotect(page, sizeof *page, PROT_READ | PROT_WRITE) == 0);
  is_gone = false;
  if (wait != NULL) join_thread(waiter);
}

TEST(an_unlock_does_not_touch_a_lock_that_another_could_have_freed) {
  on_signal(SIGSEGV, fault);
  unlocker = gettid();
  page = map_shared(sizeof *page);
  for (int contended = 0; contended < 2; contended++) {
    is_rwlock = false;
    CHECK(pthread_mutex_init(&page->mutex, NULL) == 0 && pthread_mutex_lock(&page->mutex) == 0);
    unlock_into_thin_air(contended ? pass_mutex : NULL);
    is_rwlock = true;
    CHECK(pthread_rwlock_init(&page->rwlock, NULL) == 0 && pthread_rwlock_wrlock(&page->rwlock) == 0);
    unlock_into_thin_air(contended ? pass_as_reader : NULL);
    CHECK(pthread_rwlock_rdlock(&page->rwlock) == 0);
    unlock_into_thin_air(contended ? pass_as_writer : NULL);
  }
}

static flag_t flag;
static event_t released;
static event_t forked;

static void use_another_flag(void *pairing) {
  flag_t other;
  init_flag(&other, *(int *)pairing);
  const pthread_t waiter = start_asleep(await_flag, &other);
  raise_flag(&other);
  join_thread(waiter);
}

static void fork_and_signal(void *pairing) {
  event_wait(&released);
  CHECK(child_succeeds(fork, use_another_flag, pairing));
  event_set(&forked);
  raise_flag(&flag);
}

static bool pause_once_released(const unsigned char *next) {
  (void)next;
  if (pthread_mutex_trylock(&flag.mutex) != 0) return true;
  CHECK(pthread_mutex_unlock(&flag.mutex) == 0);
  event_set(&released);
  event_wait(&forked);
  sleep_ns(20 * MILLISECOND);
  return false;
}

static void wait_for_flag(void *unused) {
  (void)unused;
  while (!flag.raised) CHECK(pthread_cond_wait(&flag.cond, &flag.mutex) == 0);
}

TEST(neither_a_signal_nor_a_fork_suffers_the_moment_that_a_wait_releases_its_mutex) {
  EACH_PAIRING {
    init_flag(&flag, pairing);
    released = forked = (event_t){0};
    const pthread_t signaller = start_thread(fork_and_signal, &pairing);
    assert_int_equal(pthread_mutex_lock(&flag.mutex), 0);
    step_through(wait_for_flag, NULL, pause_once_released);
    assert_int_equal(pthread_mutex_unlock(&flag.mutex), 0);
    join_thread(signaller);
  }
}

static int steps_left;
static event_t has_stopped;
static event_t is_cancelled;

/* It stops before an atomic instruction or a system call. Nothing in it is a cancellation point. */
static bool stop_until_cancelled(const unsigned char *next) {
  if (event_is_set(&is_cancelled)) return false;
  if (!(is_atomic(next) || is_system_call(next)) || steps_left-- != 0) return true;
  event_set(&has_stopped);
  while (!event_is_set(&is_cancelled)) sched_yield();
  sched_yield(); /* Any signal that is pending lands by its return. */
  return false;
}

static void step_through_a_wait(void *unused) {
  CHECK(pthread_mutex_lock(&flag.mutex) == 0);
  step_through(wait_for_flag, unused, stop_until_cancelled);
}

/* Newer glibcs themselves lose a cancellation that comes during a handler just before the system call. */
TEST(a_cancellation_is_not_lost_on_the_way_to_sleep) {
  if (!is_preloaded() && cancels_only_in_system_calls()) skip();
  int steps = 0;
  do {
    steps_left = steps++;
    flag = (flag_t){0};
    has_stopped = is_cancelled = (event_t){0};
    const pthread_t waiter = start_thread(step_through_a_wait, NULL);
    AWAIT(event_is_set(&has_stopped) || (flag.mutex.__data.__nusers != 0 && is_asleep(thread_id_of(waiter))));
    if (!event_is_set(&has_stopped)) event_set(&is_cancelled);
    CHECK(pthread_cancel(waiter) == 0);
    event_set(&is_cancelled);
    assert_true(was_cancelled(waiter));
    assert_int_equal(pthread_mutex_trylock(&flag.mutex), EBUSY);
  } while (event_is_set(&has_stopped));
  assert_true(steps > 2);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(one_thread_pays_no_atomic_instruction_and_its_lock_outlasts_the_first_thread),
      CASE(an_unlock_does_not_touch_a_lock_that_another_could_have_freed),
      CASE(neither_a_signal_nor_a_fork_suffers_the_moment_that_a_wait_releases_its_mutex),
      CASE(a_cancellation_is_not_lost_on_the_way_to_sleep),
  };
  return RUN_TESTS(tests);
}
