#include "trial.h"

#include <ctype.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>

enum { TRAP_FLAG = 0x100 };

static stage_t stage;
static actor_t victim;
static actor_t crowd[LARGEST_CROWD];
static size_t crowd_size;
static long crowd_sleeps; /* When it had gathered. */

static struct {
  const scenario_t *scenario;
  stop_t stop;
  outcome_t *outcome;
  atomic_bool has_begun;
  volatile bool is_in_call;
  atomic_bool is_stopped;
  atomic_bool jumps;
  atomic_bool is_ready;
  sem_t go_on;
  sigjmp_buf way_out;
} run;

static bool is_on_condition(void) { return run.scenario->call >= WAIT; }
static bool is_wait(void) { return run.scenario->call == WAIT || run.scenario->call == TIMED_WAIT; }

static void trap(int number, siginfo_t *info, void *context) {
  (void)number;
  (void)info;
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  registers[REG_EFL] &= ~TRAP_FLAG;
  if (!run.is_in_call || run.is_stopped) return;
  if (run.stop.breakpoint == 0 && run.outcome->steps != run.stop.steps) {
    CHECK(run.outcome->steps < LONGEST_PATH);
    run.outcome->path[run.outcome->steps++] = (uintptr_t)registers[REG_RIP];
    registers[REG_EFL] |= TRAP_FLAG;
    return;
  }
  run.outcome->address = (uintptr_t)registers[REG_RIP];
  run.is_stopped = true;
  CHECK(sem_wait(&run.go_on) == 0);
  if (run.jumps) siglongjmp(run.way_out, 1);
}

/* For the calling thread alone. Where the system refuses, the trial has no stop. */
static void set_breakpoint(void) {
  struct perf_event_attr event = {
      .type = PERF_TYPE_BREAKPOINT,
      .size = sizeof event,
      .bp_type = HW_BREAKPOINT_X,
      .bp_addr = run.stop.breakpoint,
      .bp_len = sizeof(long),
      .sample_period = (uint64_t)run.stop.visits,
      .exclude_kernel = true,
      .sigtrap = true,
      .remove_on_exec = true,
  };
  syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
}

/* Returns whether the victim holds the lock. */
static bool make_call(const struct timespec *soon) {
  const access_t *access = access_of(&stage, run.scenario->victim);
  const call_t call = run.scenario->call;
  int error = 0;
  if (run.stop.breakpoint != 0) set_breakpoint();
  run.has_begun = run.is_in_call = true;
  if (run.stop.breakpoint == 0) __asm__ volatile("int3" ::: "memory");
  if (call == LOCK || call == TIMED_LOCK) error = access->lock(&stage.lock, call == LOCK ? NULL : soon);
  if (call == UNLOCK) access->unlock(&stage.lock);
  if (call == WAIT || call == TIMED_WAIT) error = stage.kind->wait(&stage.lock, call == WAIT ? NULL : soon);
  if (call == SIGNAL || call == BROADCAST) stage.kind->notify(&stage.lock, call == BROADCAST);
  run.is_in_call = false;
  CHECK(error == 0 || (error == ETIMEDOUT && (call == TIMED_LOCK || call == TIMED_WAIT)));
  return is_wait() || (call < UNLOCK && error == 0);
}

static void be_victim(void *unused) {
  (void)unused;
  const role_t role = run.scenario->victim;
  if (run.scenario->call == UNLOCK) hold(&stage, role);
  run.is_ready = true;
  CHECK(sem_wait(&run.go_on) == 0);
  if (is_wait()) hold(&stage, role);
  const struct timespec soon = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, 20 * MILLISECOND);
  if (sigsetjmp(run.way_out, 1) != 0) {
    overwrite_stack();
  } else if (make_call(&soon)) {
    CHECK(stage.steps % 2 == 0);
    if (role == WRITER) stage.steps++;
    sleep_ns(100 * MICROSECOND);
    if (role == WRITER) stage.steps++;
    release(&stage, role);
  }
}

static void gather_crowd(void) {
  for (const char *letter = run.scenario->crowd; *letter != '\0'; letter++) {
    actor_t *actor = &crowd[crowd_size++];
    start_actor(actor, *letter == 'C' ? pass_once_open : strchr("Ww", *letter) ? pass_writing : pass_reading, &stage);
    AWAIT(state_of(actor) != BUSY);
    if (isupper(letter[0]) && !isupper(letter[1])) await_actors(crowd, crowd_size, DEEP);
  }
  crowd_sleeps = sleeps_of_all(crowd, crowd_size);
}

static void await_victim(state_t state) { AWAIT_SLOWLY(run.is_stopped || state_of(&victim) >= state); }

static bool crowd_has(state_t state) {
  for (size_t index = 0; index < crowd_size; index++) {
    if (state_of(&crowd[index]) == state) return true;
  }
  return false;
}

/* In the child the victim and the crowd have vanished. If the blocker's hold is over, one of them may have had one. */
static pid_t fork_and_use(role_t blocker) {
  const pid_t child = fork();
  CHECK(child >= 0);
  if (child != 0) return child;
  alarm(PATIENCE / SECOND);
  release(&stage, blocker);
  const bool may_be_held = blocker == NOBODY || (blocker != WRITER && run.scenario->victim != WRITER);
  if (!may_be_held || is_free(&stage)) check_usable(&stage);
  _exit(0);
}

/* Lets the crowd go as far as it can by itself. Returns false if the victim holds the lock. */
static bool crowd_passes_lock(bool needs_no_nudge) {
  await_actors(crowd, crowd_size, DEEP);
  const bool has_sleeper = crowd_has(DEEP) && !is_on_condition();
  if (!is_free(&stage)) return false;
  run.outcome->nudged = has_sleeper;
  CHECK(!(has_sleeper && needs_no_nudge));
  return true;
}

/* Each signal has to reach a waiter that can run. */
static void crowd_passes_condition(void) {
  for (int passed; (passed = stage.passed) != (int)crowd_size;) {
    const bool victim_waits = is_wait() && !event_is_set(&victim.done) && (!run.is_stopped || run.outcome->held);
    notify_open(&stage, false);
    AWAIT(stage.passed != passed || (victim_waits && event_is_set(&victim.done)));
  }
}

/* Returns the blocker's role, or NOBODY if it has let go. */
static role_t play_until_stop(void) {
  const scenario_t *scenario = run.scenario;
  hold(&stage, scenario->blocker);
  if (scenario->call == LOCK && scenario->victim == BIASED_READER) bias_readers(&stage);
  start_actor(&victim, be_victim, NULL);
  AWAIT(run.is_ready);
  if (scenario->crowd_is_first) gather_crowd();
  CHECK(sem_post(&run.go_on) == 0);
  const bool sleeps_for_good = scenario->call == WAIT || (scenario->call == LOCK && scenario->blocker != NOBODY);
  /* Semaphores sleep on a futex too. */
  AWAIT(run.has_begun);
  await_victim(sleeps_for_good ? DEEP : NAPPING);
  if (!scenario->crowd_is_first) gather_crowd();
  if (sleeps_for_good && !run.is_stopped) {
    release(&stage, scenario->blocker);
    if (scenario->call == WAIT) stage.kind->notify(&stage.lock, scenario->crowd_is_first);
    await_victim(DONE);
    return NOBODY;
  }
  await_victim(DONE);
  return scenario->blocker;
}

void run_trial(const scenario_t *scenario, stop_t stop, outcome_t *outcome) {
  const struct sigaction action = {.sa_sigaction = trap, .sa_flags = SA_SIGINFO};
  CHECK(sigaction(SIGTRAP, &action, NULL) == 0 && sem_init(&run.go_on, 0, 0) == 0);
  run.scenario = scenario;
  run.stop = stop;
  run.outcome = outcome;
  open_stage(&stage, scenario->kind);

  const role_t blocker = play_until_stop();
  /* A sleeper may be left until the next unlock if it lost its timer while the victim ran, or under the preload if the
   * victim had taken the one wake-up that an unlock makes. */
  const bool is_covered = sleeps_of_all(crowd, crowd_size) == crowd_sleeps && (is_linked() || scenario->call == UNLOCK);
  const bool needs_no_nudge = !run.is_stopped || blocker != NOBODY || crowd_has(NAPPING) || is_covered;
  const pid_t child = run.is_stopped ? fork_and_use(blocker) : 0;
  release(&stage, blocker);

  outcome->held = !crowd_passes_lock(needs_no_nudge);
  if (outcome->held) {
    CHECK(run.is_stopped && blocker != WRITER && scenario->call < SIGNAL);
    CHECK(sem_post(&run.go_on) == 0);
  }
  if (is_on_condition()) crowd_passes_condition();
  join_actors(crowd, crowd_size);

  if (run.is_stopped && !outcome->held) {
    check_usable(&stage);
    run.jumps = stop.ending == JUMP;
    CHECK(sem_post(&run.go_on) == 0);
  }
  /* A wait that has yet to begin, or has been passed over, needs one more signal. */
  while (is_wait() && state_of(&victim) != DONE) {
    stage.kind->notify(&stage.lock, false);
    sleep_ns(200 * MICROSECOND);
  }
  join_thread(victim.thread);
  /* A pthread wait takes its mutex again on the way out, as for a cancellation. */
  if (run.jumps && is_wait() && !is_linked() && !is_free(&stage)) release(&stage, WRITER);
  check_usable(&stage);

  int status = 0;
  CHECK(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
}
