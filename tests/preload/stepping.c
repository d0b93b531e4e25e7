/* What holds between any two instructions of a call, checked by single-stepping it with x86's trap flag. */
#include <sys/mman.h>
#include <ucontext.h>

#include "harness.h"

enum { TRAP_FLAG = 0x100, LOCK_PREFIX = 0xf0, EXCHANGE = 0x87 };

static void (*on_step)(bool after_atomic);
static volatile bool is_stepping;

static void trap(int number, siginfo_t *info, void *argument) {
  (void)number;
  (void)info;
  static bool after_atomic;
  greg_t *registers = ((ucontext_t *)argument)->uc_mcontext.gregs;
  registers[REG_EFL] = is_stepping ? registers[REG_EFL] | TRAP_FLAG : registers[REG_EFL] & ~TRAP_FLAG;
  if (is_stepping) on_step(after_atomic);
  const unsigned char *next = (const unsigned char *)registers[REG_RIP];
  after_atomic = *next == LOCK_PREFIX || *next == EXCHANGE;
}

static void step_through(thread_function_t *function, void *argument, void (*step)(bool after_atomic)) {
  const struct sigaction action = {.sa_sigaction = trap, .sa_flags = SA_SIGINFO};
  CHECK(sigaction(SIGTRAP, &action, NULL) == 0);
  on_step = step;
  is_stepping = true;
  __asm__ volatile("int3" ::: "memory");
  function(argument);
  is_stepping = false;
}

static int atomics;

static void count_atomics(bool after_atomic) { atomics += after_atomic; }

/* This has to come before any thread, the watchdog included. */
TEST(one_thread_pays_no_atomic_instruction_and_its_lock_outlasts_the_first_thread) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  pass_mutex(&mutex);
  step_through(pass_mutex, &mutex, count_atomics);
  step_through(pass_mutex, &recursive, count_atomics);
  assert_int_equal(atomics, 0);
  assert_int_equal(pthread_mutex_lock(&mutex), 0);
  const blocked_t waiter = start_blocked(pass_mutex, &mutex);
  assert_int_equal(pthread_mutex_unlock(&mutex), 0);
  join_thread(waiter.thread);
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

static void unmap_once_free(bool after_atomic) {
  (void)after_atomic;
  if (is_gone || (is_rwlock ? pthread_rwlock_trywrlock(&page->rwlock) : pthread_mutex_trylock(&page->mutex)) != 0) {
    return;
  }
  unlock(page);
  is_gone = true;
  CHECK(mprotect(page, sizeof *page, PROT_NONE) == 0);
}

/* The waiter has a right to the lock, so it is only kept waiting until the page is back. */
static void fault(int number) {
  (void)number;
  CHECK(gettid() != unlocker);
  AWAIT(!is_gone);
}

static void unlock_into_thin_air(thread_function_t *wait) {
  const pthread_t waiter = wait == NULL ? pthread_self() : start_blocked(wait, page).thread;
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

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static int stop_at;

static void time_out(void *deadline) { CHECK(pthread_mutex_clocklock(&held, CLOCK_MONOTONIC, deadline) == ETIMEDOUT); }

/* The waiter cannot move while this runs on top of it. */
static void use_the_mutex(bool after_atomic) {
  if (!after_atomic || ++atomics != stop_at) return;
  const struct timespec deadline = time_in(CLOCK_REALTIME, PATIENCE / 6);
  CHECK(pthread_mutex_unlock(&held) == 0 && pthread_mutex_trylock(&held) == 0);
  CHECK(pthread_mutex_unlock(&held) == 0 && pthread_mutex_timedlock(&held, &deadline) == 0);
}

TEST(a_free_mutex_can_be_taken_wherever_a_waiter_has_stopped) {
  assert_int_equal(pthread_mutex_lock(&held), 0);
  for (stop_at = 1; stop_at == 1 || atomics >= stop_at - 1; stop_at++) {
    atomics = 0;
    struct timespec deadline = time_in(CLOCK_MONOTONIC, 40 * MILLISECOND);
    step_through(time_out, &deadline, use_the_mutex);
  }
}

static flag_t flag;
static event_t released;
static event_t forked;

static void use_another_flag(void *pairing) {
  flag_t other;
  init_flag(&other, *(int *)pairing);
  const blocked_t waiter = start_blocked(await_flag, &other);
  raise_flag(&other);
  join_thread(waiter.thread);
}

static void fork_and_signal(void *pairing) {
  event_wait(&released);
  CHECK(child_succeeds(fork, use_another_flag, pairing));
  event_set(&forked);
  raise_flag(&flag);
}

static void pause_once_released(bool after_atomic) {
  (void)after_atomic;
  if (event_is_set(&released) || pthread_mutex_trylock(&flag.mutex) != 0) return;
  CHECK(pthread_mutex_unlock(&flag.mutex) == 0);
  event_set(&released);
  event_wait(&forked);
  sleep_ns(20 * MILLISECOND);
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

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(one_thread_pays_no_atomic_instruction_and_its_lock_outlasts_the_first_thread),
      CASE(an_unlock_does_not_touch_a_lock_that_another_could_have_freed),
      CASE(a_free_mutex_can_be_taken_wherever_a_waiter_has_stopped),
      CASE(neither_a_signal_nor_a_fork_suffers_the_moment_that_a_wait_releases_its_mutex),
  };
  return RUN_TESTS(tests);
}
