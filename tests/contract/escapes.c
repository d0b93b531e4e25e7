/* Waits that are left, or put aside, in ways that run no clean-up handler. */
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

#include "cast.h"

static ucontext_t saved_context;
static void *builtin_buffer[5];
static sigjmp_buf jump_buffer;

static void leave_by_context(int number) {
  (void)number;
  setcontext(&saved_context);
}

static void leave_by_builtin(int number) {
  (void)number;
  __builtin_longjmp(builtin_buffer, 1);
}

static void leave_by_jump(int number) {
  (void)number;
  siglongjmp(jump_buffer, 1);
}

static thread_function_t *doomed_wait;

/* The thread ends by unwinding, which would run a handler that the wait had left registered. */
static void wait_and_escape(void *stage) {
  volatile bool has_waited = false;
  CHECK(getcontext(&saved_context) == 0);
  if (!has_waited && __builtin_setjmp(builtin_buffer) == 0) {
    has_waited = true;
    doomed_wait(stage);
    check_failed(__FILE__, __LINE__, "the wait returned");
  }
  overwrite_stack();
  pthread_exit(NULL);
}

/* glibc's rwlock is left waiting for a writer that has gone. */
static bool may_lose_waiters(const kind_t *kind) { return kind == kinds || !is_glibc(); }

TEST(a_handler_may_leave_a_wait_by_setcontext_or_a_builtin_jump) {
  EACH_KIND for (int variant = 0; variant < 8 && may_lose_waiters(kind); variant++) {
    stage_t stage;
    actor_t victim;
    actor_t followers[2];
    open_stage(&stage, kind);
    on_signal(SIGUSR1, variant & 1 ? leave_by_context : leave_by_builtin);
    doomed_wait = variant & 2 ? pass_reading : pass_writing;
    hold(&stage, WRITER);
    start_actor(&victim, wait_and_escape, &stage);
    await_actors(&victim, 1, variant & 4 ? DEEP : NAPPING);
    start_actor(&followers[0], pass_writing, &stage);
    start_actor(&followers[1], pass_reading, &stage);
    CHECK(pthread_kill(victim.thread, SIGUSR1) == 0);
    join_thread(victim.thread);
    await_actors(followers, COUNT_OF(followers), DEEP);
    release(&stage, WRITER);
    join_actors(followers, COUNT_OF(followers));
    check_usable(&stage);
  }
}

static void allow_alarms(bool allowed) {
  sigset_t alarms;
  CHECK(sigemptyset(&alarms) == 0 && sigaddset(&alarms, SIGALRM) == 0);
  CHECK(pthread_sigmask(allowed ? SIG_UNBLOCK : SIG_BLOCK, &alarms, NULL) == 0);
}

static void set_alarms(void (*handler)(int), suseconds_t period) {
  on_signal(SIGALRM, handler);
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, period}, {0, period}}, NULL) == 0);
}

static void poll_between_jumps(void *argument) {
  static int jumps;
  stage_t *stage = argument;
  jumps = 0;
  (void)sigsetjmp(jump_buffer, 1);
  if (++jumps > 300) return;
  allow_alarms(true);
  for (uint64_t seed = (uint64_t)jumps;;) {
    const struct timespec soon = time_in(CLOCK_MONOTONIC, random_below(&seed, 30 * MICROSECOND));
    CHECK(take(way_of(stage, jumps % 2 == 0 ? WRITER : READER), &stage->lock, &soon) == ETIMEDOUT);
  }
}

TEST(a_timer_may_jump_out_of_timed_locks_over_and_over) {
  EACH_KIND {
    stage_t stage;
    if (!may_lose_waiters(kind)) continue;
    open_stage(&stage, kind);
    hold(&stage, WRITER);
    set_alarms(leave_by_jump, 211);
    join_thread(start_thread(poll_between_jumps, &stage));
    set_alarms(SIG_IGN, 0);
    release(&stage, WRITER);
    check_usable(&stage);
  }
}

enum { FIBERS = 3, SECTIONS = 10, FIBER_STACK = 128 * 1024 };

static struct {
  stage_t stage;
  ucontext_t scheduler;
  ucontext_t fibers[FIBERS];
  bool has_ended[FIBERS];
  int running;
  atomic_int switches;
} green;

static void preempt(int number) {
  (void)number;
  green.switches++;
  CHECK(swapcontext(&green.fibers[green.running], &green.scheduler) == 0);
}

/* It is preempted in every section, so the other fibers find the lock held by their own thread. */
static void run_sections(void) {
  allow_alarms(true);
  for (int section = 0; section < SECTIONS; section++) {
    hold(&green.stage, WRITER);
    CHECK(green.stage.steps++ % 2 == 0);
    for (const int before = green.switches; green.switches == before;) continue;
    green.stage.steps++;
    release(&green.stage, WRITER);
  }
  allow_alarms(false);
  green.has_ended[green.running] = true;
}

static void make_fiber(ucontext_t *fiber, char *stack) {
  CHECK(getcontext(fiber) == 0);
  fiber->uc_link = &green.scheduler;
  fiber->uc_stack.ss_sp = stack;
  fiber->uc_stack.ss_size = FIBER_STACK;
  makecontext(fiber, run_sections, 0);
}

static void schedule_fibers(void *unused) {
  (void)unused;
  char *stacks = map_shared((size_t)FIBERS * FIBER_STACK);
  for (size_t index = 0; index < FIBERS; index++) make_fiber(&green.fibers[index], stacks + index * FIBER_STACK);
  for (; memchr(green.has_ended, false, FIBERS) != NULL; green.running = (green.running + 1) % FIBERS) {
    if (!green.has_ended[green.running]) CHECK(swapcontext(&green.scheduler, &green.fibers[green.running]) == 0);
  }
  CHECK(munmap(stacks, (size_t)FIBERS * FIBER_STACK) == 0);
  pthread_exit(NULL);
}

TEST(preempted_fibers_share_a_mutex_and_leave_nothing_on_their_stacks) {
  open_stage(&green.stage, kinds);
  set_alarms(preempt, 500);
  join_thread(start_thread(schedule_fibers, NULL));
  set_alarms(SIG_IGN, 0);
  assert_int_equal(green.stage.steps, 2 * FIBERS * SECTIONS);
  check_usable(&green.stage);
}

static void unlock_stage(void *stage) { release(stage, WRITER); }

static void wait_and_return(void *argument) {
  stage_t *stage = argument;
  hold(stage, WRITER);
  stage->steps = 2;
  pthread_cleanup_push(unlock_stage, stage);
  while (!stage->is_open) stage->kind->wait(&stage->lock, NULL);
  pthread_cleanup_pop(1);
  stage->passed++;
}

/* glibc cancels by a signal, which can land after the wait that it was meant for. */
TEST(a_wait_that_returns_is_not_also_reported_as_cancelled) {
  if (is_linked()) skip();
  uint64_t seed = 1;
  for (int round = 0; round < 1500; round++) {
    stage_t stage;
    void *result = NULL;
    open_stage(&stage, kinds);
    const pthread_t waiter = start_thread(wait_and_return, &stage);
    AWAIT(stage.steps != 0);
    notify_open(&stage, false);
    for (const int64_t end = now_ns() + random_below(&seed, 30 * MICROSECOND); now_ns() < end;) continue;
    CHECK(pthread_cancel(waiter) == 0 && pthread_join(waiter, &result) == 0);
    assert_int_equal(result == PTHREAD_CANCELED, stage.passed == 0);
  }
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      CASE(a_handler_may_leave_a_wait_by_setcontext_or_a_builtin_jump),
      CASE(a_timer_may_jump_out_of_timed_locks_over_and_over),
      CASE(preempted_fibers_share_a_mutex_and_leave_nothing_on_their_stacks),
      CASE(a_wait_that_returns_is_not_also_reported_as_cancelled),
  };
  CHECK(argc == 2);
  choose_locks(argv[1]);
  allow_alarms(false);
  return RUN_TESTS(tests);
}
