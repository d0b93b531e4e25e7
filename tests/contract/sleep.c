/* Unlocks end waits, and timers do not. */
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "cast.h"

static char **arguments;

/* Leaves the lock held, with every kind of waiter on it. */
static void fill(stage_t *stage, actor_t *actors, size_t count) {
  size_t index = 0;
  for (; index < count / 3 && stage->kind->wait != NULL; index++) start_actor(&actors[index], pass_once_open, stage);
  await_actors(actors, index, DEEP);
  hold(stage, WRITER);
  for (; index < count; index++) start_actor(&actors[index], index % 2 == 0 ? pass_writing : pass_reading, stage);
  await_actors(actors, count, DEEP);
}

static void check_that_none_wakes(const actor_t *actors, size_t count) {
  const long sleeps = sleeps_of_all(actors, count);
  sleep_ns(100 * MILLISECOND);
  CHECK(sleeps_of_all(actors, count) == sleeps);
  for (size_t index = 0; index < count; index++) CHECK(state_of(&actors[index]) == DEEP);
}

TEST(hundreds_of_blocked_threads_never_wake) {
  static actor_t actors[300];
  EACH_KIND {
    stage_t stage;
    open_stage(&stage, kind);
    fill(&stage, actors, COUNT_OF(actors));
    check_that_none_wakes(actors, COUNT_OF(actors));
    release(&stage, WRITER);
    if (kind->wait != NULL) notify_open(&stage, true);
    join_actors(actors, COUNT_OF(actors));
  }
}

static void free_under_waiters(void *kind) {
  static actor_t actors[2][3];
  stage_t *stages[] = {map_shared(sizeof(stage_t)), malloc(sizeof(stage_t))};
  for (size_t index = 0; index < COUNT_OF(stages); index++) {
    open_stage(stages[index], kind);
    fill(stages[index], actors[index], COUNT_OF(actors[index]));
  }
  CHECK(munmap(stages[0], sizeof(stage_t)) == 0);
  explicit_bzero(stages[1], sizeof(stage_t));
  free(stages[1]);
  check_that_none_wakes(actors[0], sizeof actors / sizeof(actor_t));
}

TEST(blocked_threads_sleep_on_when_their_lock_is_freed_or_unmapped) {
  EACH_KIND { assert_true(child_succeeds(fork, free_under_waiters, (void *)kind)); }
}

static pthread_barrier_t all_in;

static void read_with_the_others(void *stage) {
  hold(stage, READER);
  pthread_barrier_wait(&all_in);
  release(stage, READER);
}

/* Readers that were woken one by one would each wait for all the earlier ones to get a CPU. */
TEST(one_write_unlock_wakes_every_reader) {
  actor_t readers[64];
  CHECK(pthread_barrier_init(&all_in, NULL, COUNT_OF(readers)) == 0);
  EACH_KIND {
    stage_t stage;
    if (kind->shared == NULL) continue;
    open_stage(&stage, kind);
    hold(&stage, WRITER);
    for (size_t index = 0; index < COUNT_OF(readers); index++)
      start_actor(&readers[index], read_with_the_others, &stage);
    await_actors(readers, COUNT_OF(readers), DEEP);
    release(&stage, WRITER);
    for (size_t index = 0; index < COUNT_OF(readers); index++) {
      assert_false(state_of(&readers[index]) == DEEP && sleeps_on(&readers[index], &stage));
    }
    join_actors(readers, COUNT_OF(readers));
  }
}

enum { RIVALS = 6, ROUNDS = 1000 };

/* Threads take the CPUs in turn. */
static void pin_to_next_cpu(void) {
  static atomic_uint next;
  cpu_set_t one;
  do {
    CPU_ZERO(&one);
    const unsigned cpu = next++ % CPU_SETSIZE;
    CPU_SET(cpu, &one);
  } while (sched_setaffinity(0, sizeof one, &one) != 0);
}

static void contend_without_timers(void *argument) {
  stage_t *stage = argument;
  uint64_t seed = (uint64_t)gettid();
  pin_to_next_cpu();
  put_off_timers();
  for (int round = 0; round < ROUNDS; round++) {
    const role_t role = random_below(&seed, 4) == 0 ? WRITER : READER;
    hold(stage, role);
    if (random_below(&seed, 200) == 0) {
      CHECK(prctl(PR_SET_TIMERSLACK, 1, 0, 0, 0) == 0);
      sleep_ns(20 * MICROSECOND);
      put_off_timers();
    }
    for (const int64_t end = now_ns() + (random_below(&seed, 50) == 0 ? 50000 : 0); now_ns() < end;) continue;
    release(stage, role);
    pass_writing(stage);
  }
}

static void contend_on_every_kind(void) {
  EACH_KIND {
    stage_t stage;
    open_stage(&stage, kind);
    run_threads(RIVALS, contend_without_timers, &stage);
    CHECK(stage.steps == (uint64_t)2 * RIVALS * ROUNDS);
  }
}

static void restart(void *unused) {
  (void)unused;
  CHECK(execl("/proc/self/exe", arguments[0], arguments[1], "spread", (char *)NULL) == 0);
}

static void restart_on_one_cpu(void *unused) {
  pin_to_next_cpu();
  restart(unused);
}

static void contend_under_each_schedule(thread_function_t *start) {
  for (size_t index = 0; index < COUNT_OF(schedules_without_timers); index++) {
    CHECK(setenv("LOCK2_SPIN", schedules_without_timers[index], 1) == 0);
    assert_true(child_succeeds(fork, start, NULL));
  }
}

TEST(contention_needs_no_timer_to_fire_on_time) { contend_under_each_schedule(restart); }

TEST(a_process_that_started_on_one_cpu_needs_none_on_several) { contend_under_each_schedule(restart_on_one_cpu); }

/* Enough for a broadcast to be requeued, and woken in several steps. */
enum { CROWD = 40, MEETINGS = 100 };

static void meet_without_timers(void *argument) {
  stage_t *stage = argument;
  put_off_timers();
  for (uint64_t meeting = 1; meeting <= MEETINGS; meeting++) {
    hold(stage, WRITER);
    if (++stage->steps == meeting * CROWD) stage->kind->notify(&stage->lock, true);
    while (stage->steps < meeting * CROWD) CHECK(stage->kind->wait(&stage->lock, NULL) == 0);
    release(stage, WRITER);
  }
}

TEST(a_broadcast_reaches_a_whole_crowd_with_no_timer) {
  EACH_KIND {
    if (kind->wait == NULL) continue;
    stage_t stage;
    open_stage(&stage, kind);
    run_threads(CROWD, meet_without_timers, &stage);
    assert_int_equal(stage.steps, CROWD * MEETINGS);
  }
}

enum {
  UNTIMED_MUTEX = 1 << FUTEX_WAIT | 1 << FUTEX_WAKE,
  GLIBCS = UNTIMED_MUTEX | 1 << FUTEX_WAIT_BITSET,
};

/* It holds for the calling thread and those that it starts. `allowed` has a bit for each futex operation. */
static void filter_futex_calls(uint32_t allowed, uint32_t for_requeue) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_futex, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
      BPF_STMT(BPF_ALU | BPF_AND | BPF_K, (uint32_t)FUTEX_CMD_MASK),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, FUTEX_CMP_REQUEUE, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, for_requeue),
      BPF_STMT(BPF_MISC | BPF_TAX, 0),
      BPF_STMT(BPF_LD | BPF_IMM, allowed),
      BPF_STMT(BPF_ALU | BPF_RSH | BPF_X, 0),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, 1, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const struct sock_fprog filter = {COUNT_OF(rules), rules};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

static void wake_a_crowd_in_a_sandbox(void *for_requeue) {
  filter_futex_calls(GLIBCS, *(uint32_t *)for_requeue);
  EACH_KIND {
    stage_t stage;
    actor_t actors[CROWD];
    open_stage(&stage, kind);
    fill(&stage, actors, COUNT_OF(actors));
    stage.is_open = true;
    if (kind->wait != NULL) kind->notify(&stage.lock, true);
    release(&stage, WRITER);
    join_actors(actors, COUNT_OF(actors));
  }
}

TEST(a_sandbox_may_allow_a_requeue_or_refuse_it_and_need_allow_nothing_else) {
  if (prctl(PR_GET_SECCOMP) < 0) skip();
  assert_true(child_succeeds(fork, wake_a_crowd_in_a_sandbox, &(uint32_t){SECCOMP_RET_ALLOW}));
  assert_true(child_succeeds(fork, wake_a_crowd_in_a_sandbox, &(uint32_t){SECCOMP_RET_ERRNO | EPERM}));
  /* That crowd is large enough for a requeue. */
  const child_t child = run_child(fork, wake_a_crowd_in_a_sandbox, &(uint32_t){SECCOMP_RET_KILL_PROCESS});
  assert_int_equal(child.signal, is_glibc() ? 0 : SIGSYS);
}

/* The first pass is a long wait. In the others, threads come to take turns. */
static void pass_in_a_sandbox(void *stage) {
  filter_futex_calls(UNTIMED_MUTEX, SECCOMP_RET_KILL_PROCESS);
  for (int round = 0; round < 100 * ROUNDS; round++) pass_writing(stage);
}

static void time_out_in_a_sandbox(void *argument) {
  stage_t *stage = argument;
  const struct timespec soon = time_in(CLOCK_MONOTONIC, PATIENCE / 2);
  filter_futex_calls(UNTIMED_MUTEX, SECCOMP_RET_KILL_PROCESS);
  take(stage->kind->exclusive, &stage->lock, &soon);
}

static void contend_in_a_sandbox(void *stage) {
  actor_t actors[RIVALS];
  for (size_t index = 0; index < COUNT_OF(actors); index++) start_actor(&actors[index], pass_in_a_sandbox, stage);
  await_actors(actors, COUNT_OF(actors), DEEP);
  release(stage, WRITER);
  join_actors(actors, COUNT_OF(actors));
}

TEST(an_untimed_mutex_needs_only_futex_wait_and_futex_wake) {
  if (prctl(PR_GET_SECCOMP) < 0) skip();
  stage_t stage;
  open_stage(&stage, kinds);
  hold(&stage, WRITER);
  assert_int_equal(run_child(fork, time_out_in_a_sandbox, &stage).signal, SIGSYS);
  assert_true(child_succeeds(fork, contend_in_a_sandbox, &stage));
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      CASE(hundreds_of_blocked_threads_never_wake),
      CASE(blocked_threads_sleep_on_when_their_lock_is_freed_or_unmapped),
      CASE(one_write_unlock_wakes_every_reader),
      CASE(contention_needs_no_timer_to_fire_on_time),
      CASE(a_process_that_started_on_one_cpu_needs_none_on_several),
      CASE(a_broadcast_reaches_a_whole_crowd_with_no_timer),
      CASE(a_sandbox_may_allow_a_requeue_or_refuse_it_and_need_allow_nothing_else),
      CASE(an_untimed_mutex_needs_only_futex_wait_and_futex_wake),
  };
  CHECK(argc >= 2);
  arguments = argv;
  choose_locks(argv[1]);
  if (argc == 2) return RUN_TESTS(tests);
  contend_on_every_kind();
  return 0;
}
