/* Every contended path, in a seccomp sandbox and under real-time priorities. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "harness.h"

enum { THREADS = 4, ROUNDS = 1500 };

static flag_t flag;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t permit;
static pthread_spinlock_t spin_lock;
static bool skips_spinning_locks;

/* Sleeps in futex alone. */
static void nap(void) {
  flag_t own = {0};
  const struct timespec deadline = time_in(CLOCK_REALTIME, 50 * MICROSECOND);
  CHECK(pthread_mutex_lock(&own.mutex) == 0 && pthread_cond_timedwait(&own.cond, &own.mutex, &deadline) == ETIMEDOUT);
}

static void use_every_lock(int round) {
  const bool slow = round % 100 == 0;
  const struct timespec deadline = time_in(CLOCK_REALTIME, 10 * MICROSECOND);
  if (pthread_mutex_timedlock(&flag.mutex, &deadline) != 0) CHECK(pthread_mutex_lock(&flag.mutex) == 0);
  if (slow) nap();
  if (round % 10 == 0) pthread_cond_timedwait(&flag.cond, &flag.mutex, &deadline);
  CHECK(pthread_mutex_unlock(&flag.mutex) == 0 && pthread_cond_signal(&flag.cond) == 0);
  CHECK(sem_wait(&permit) == 0);
  if (slow) nap();
  CHECK(sem_post(&permit) == 0);
  if (skips_spinning_locks) return;
  CHECK(pthread_spin_lock(&spin_lock) == 0);
  if (slow) nap();
  CHECK(pthread_spin_unlock(&spin_lock) == 0);
  CHECK(pthread_rwlock_rdlock(&rwlock) == 0);
  for (int read = 0; read < 20; read++) pass_as_reader(&rwlock);
  if (slow) nap();
  CHECK(pthread_rwlock_unlock(&rwlock) == 0);
  if (round % 10 == 0) pass_as_writer(&rwlock);
}

static void work_between_barriers(void *unused) {
  (void)unused;
  pthread_barrier_wait(&barrier);
  pthread_barrier_wait(&barrier);
  for (int round = 0; round < ROUNDS; round++) use_every_lock(round);
  pthread_barrier_wait(&barrier);
  pthread_barrier_wait(&barrier); /* Never passed: a thread's end makes calls of its own. */
}

static void allow_only_futex(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_futex, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const struct sock_fprog filter = {COUNT_OF(rules), rules};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0);
}

static void work_in_sandbox(void *pairing) {
  init_flag(&flag, *(int *)pairing);
  CHECK(pthread_barrier_init(&barrier, NULL, THREADS + 1) == 0);
  for (int thread = 0; thread < THREADS; thread++) start_thread(work_between_barriers, NULL);
  pthread_barrier_wait(&barrier);
  allow_only_futex();
  pthread_barrier_wait(&barrier);
  pthread_barrier_wait(&barrier);
}

static void yield_in_sandbox(void *unused) {
  (void)unused;
  allow_only_futex();
  sched_yield();
}

TEST(locks_make_no_system_call_but_futex) {
  if (prctl(PR_GET_SECCOMP) < 0) skip();
  assert_int_equal(run_child(fork, yield_in_sandbox, NULL).signal, SIGSYS);
  EACH_PAIRING { assert_true(child_succeeds(fork, work_in_sandbox, &pairing)); }
}

static atomic_int priorities_taken;
static event_t finished;

/* The higher priority keeps waking up in the middle of whatever the lower one does. */
static void work_in_real_time(void *unused) {
  (void)unused;
  const struct sched_param parameters = {.sched_priority = ++priorities_taken};
  CHECK(pthread_setschedparam(pthread_self(), SCHED_FIFO, &parameters) == 0);
  if (parameters.sched_priority == 1) {
    AWAIT(priorities_taken == 2);
    for (int round = 1; !event_is_set(&finished); round++) use_every_lock(round);
    return;
  }
  for (int round = 0; round < ROUNDS; round++) {
    sleep_ns(20 * MICROSECOND);
    use_every_lock(round);
  }
  event_set(&finished);
}

static void work_on_one_cpu(void *unused) {
  (void)unused;
  /* glibc's own spin lock and pthread_rwlock_rdlock can spin for ever here, waiting for the lower priority. */
  skips_spinning_locks = !is_preloaded();
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
  run_threads(2, work_in_real_time, NULL);
}

static void enter_real_time(void *unused) {
  (void)unused;
  _exit(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 2}) != 0);
}

TEST(two_real_time_priorities_on_one_cpu_make_progress) {
  if (run_child(fork, enter_real_time, NULL).exit_code != 0) skip();
  assert_true(child_succeeds(fork, work_on_one_cpu, NULL));
}

int main(void) {
  CHECK(sem_init(&permit, 0, 1) == 0 && pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE) == 0);
  const struct CMUnitTest tests[] = {
      CASE(locks_make_no_system_call_but_futex),
      CASE(two_real_time_priorities_on_one_cpu_make_progress),
  };
  return RUN_TESTS(tests);
}
