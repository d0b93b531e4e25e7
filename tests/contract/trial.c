#include "trial.h"

#include <ctype.h>
#include <semaphore.h>
#include <sys/wait.h>

#include "internals.h"
#include "stepper.h"

static stage_t stage;
static actor_t victim;
static actor_t crowd[LARGEST_CROWD];
static atomic_size_t crowd_size;

static struct {
  const scenario_t *scenario;
  stop_t stop;
  outcome_t *outcome;
  atomic_bool has_begun;
  int error;
  bool was_noted;   /* See has_noted_writer. It is known only if the victim stops before the crowd comes. */
  bool is_requeued; /* A broadcast to the victim has found enough waiters to move them to the mutex. */
  atomic_bool is_stopped;
  atomic_bool jumps;
  atomic_bool is_ready;
  sem_t go_on;
  sigjmp_buf way_out;
} run;

static bool is_on_condition(void) { return run.scenario->call >= WAIT; }
static bool is_wait(void) { return run.scenario->call == WAIT || run.scenario->call == TIMED_WAIT; }

/* A writer that waits for readers has taken the rwlock's mutex, and counts as a holder. But once it has noted itself
 * in the lock, it is cleaned up after a jump or a fork. The preload's rwlock starts with lock2's. */
static bool has_noted_writer(void) {
  enum { EPOCH_BITS = 22 };
  return stage.kind->shared != NULL && lock2_atomic_load_u32(&stage.lock.rwlock.drainer) >> EPOCH_BITS != 0;
}

/* A reader counts as a holder once it has made its entry. Writers may overlook that until another reader happens to use
 * a row near it. */
static bool is_free_for_good(bool reader_may_be_halfway) {
  if (reader_may_be_halfway) pretend_past_readers(&stage.lock.rwlock);
  return is_free(&stage);
}

static bool step_or_stop(const unsigned char *next) {
  if (run.stop.breakpoint == NULL && run.outcome->steps != run.stop.steps) {
    CHECK(run.outcome->steps < LONGEST_PATH);
    run.outcome->path[run.outcome->steps++] = next;
    return true;
  }
  run.outcome->address = next;
  run.was_noted = crowd_size == 0 && has_noted_writer();
  run.is_stopped = true;
  CHECK(sem_wait(&run.go_on) == 0);
  if (run.jumps) siglongjmp(run.way_out, 1);
  return false;
}

static void make_call(void *soon) {
  const way_t *way = way_of(&stage, run.scenario->victim);
  const call_t call = run.scenario->call;
  run.has_begun = true;
  if (call == LOCK || call == TIMED_LOCK) run.error = take(way, &stage.lock, call == LOCK ? NULL : soon);
  if (call == UNLOCK) way->unlock(&stage.lock);
  if (call == WAIT || call == TIMED_WAIT) run.error = stage.kind->wait(&stage.lock, call == WAIT ? NULL : soon);
  if (call == SIGNAL || call == BROADCAST) stage.kind->notify(&stage.lock, call == BROADCAST);
}

/* Returns whether the victim holds the lock. */
static bool step_through_call(void) {
  const call_t call = run.scenario->call;
  struct timespec soon = time_in(CLOCK_MONOTONIC, 20 * MILLISECOND);
  if (run.stop.breakpoint == NULL) {
    step_through(make_call, &soon, step_or_stop);
  } else {
    step_from(run.stop.breakpoint, run.stop.visits, make_call, &soon, step_or_stop);
  }
  CHECK(run.error == 0 || (run.error == ETIMEDOUT && (call == TIMED_LOCK || call == TIMED_WAIT)));
  return is_wait() || (call < UNLOCK && run.error == 0);
}

static void be_victim(void *unused) {
  (void)unused;
  const role_t role = run.scenario->victim;
  if (run.scenario->call == UNLOCK) hold(&stage, role);
  run.is_ready = true;
  CHECK(sem_wait(&run.go_on) == 0);
  if (is_wait()) hold(&stage, role);
  if (sigsetjmp(run.way_out, 1) != 0) {
    overwrite_stack();
  } else if (step_through_call()) {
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
  const bool may_be_held = blocker == NOBODY || (blocker == READER && !has_noted_writer());
  release(&stage, blocker);
  if (!may_be_held || is_free_for_good(stage.kind->shared != NULL)) check_usable(&stage);
  _exit(0);
}

/* Lets the crowd go as far as it can by itself. Returns false if the victim holds the lock. */
static bool crowd_passes_lock(bool may_leave_sleepers) {
  await_actors(crowd, crowd_size, DEEP);
  const bool has_sleeper = crowd_has(DEEP) && !is_on_condition();
  if (!is_free_for_good(run.scenario->victim == READER && run.scenario->call < UNLOCK)) return false;
  run.outcome->nudged = has_sleeper;
  CHECK(!has_sleeper || may_leave_sleepers);
  return true;
}

/* Each signal has to reach a waiter that can run. */
static void crowd_passes_condition(void) {
  for (int passed; (passed = stage.passed) < (int)crowd_size;) {
    const bool victim_waits = is_wait() && !event_is_set(&victim.done) && (!run.is_stopped || run.outcome->held);
    notify_open(&stage, false);
    AWAIT(stage.passed != passed || (victim_waits && event_is_set(&victim.done)));
  }
}

/* New threads sleep on the mutex and on the condition, and are woken. That has to wake any who were left there. */
static void contend_for_condition(void) {
  actor_t actors[2];
  start_actor(&actors[0], pass_once_open, &stage);
  await_actors(&actors[0], 1, DEEP);
  hold(&stage, WRITER);
  start_actor(&actors[1], pass_writing, &stage);
  await_actors(&actors[1], 1, DEEP);
  stage.is_open = true;
  stage.kind->notify(&stage.lock, true);
  release(&stage, WRITER);
  join_actors(actors, COUNT_OF(actors));
  await_actors(crowd, crowd_size, DONE);
}

/* Whether the victim may have been woken on behalf of sleepers, or may be about to wake some. */
static bool may_owe_a_wake_up(role_t blocker) {
  const scenario_t *scenario = run.scenario;
  const bool backs_off = scenario->call == TIMED_LOCK && scenario->victim == WRITER;
  const bool wakes = scenario->call == UNLOCK || scenario->call >= SIGNAL || backs_off;
  return run.is_stopped && (wakes || blocker != scenario->blocker || run.is_requeued);
}

/* Returns the blocker's role, or NOBODY if it has let go. */
static role_t play_until_stop(void) {
  const scenario_t *scenario = run.scenario;
  hold(&stage, scenario->blocker);
  start_actor(&victim, be_victim, NULL);
  AWAIT(run.is_ready);
  if (scenario->crowd_is_first) gather_crowd();
  CHECK(sem_post(&run.go_on) == 0);
  const bool sleeps_for_good = scenario->call == WAIT || (scenario->call == LOCK && scenario->blocker != NOBODY);
  /* Semaphores sleep on a futex too. */
  AWAIT(run.has_begun || run.is_stopped);
  await_victim(sleeps_for_good ? DEEP : NAPPING);
  if (!scenario->crowd_is_first) gather_crowd();
  if (sleeps_for_good && !run.is_stopped) {
    release(&stage, scenario->blocker);
    run.is_requeued = crowd_size == LARGEST_CROWD;
    if (scenario->call == WAIT) stage.kind->notify(&stage.lock, scenario->crowd_is_first || run.is_requeued);
    await_victim(DONE);
    return NOBODY;
  }
  await_victim(DONE);
  return scenario->blocker;
}

void run_trial(const scenario_t *scenario, stop_t stop, outcome_t *outcome) {
  CHECK(sem_init(&run.go_on, 0, 0) == 0);
  run.scenario = scenario;
  run.stop = stop;
  run.outcome = outcome;
  open_stage(&stage, scenario->kind);

  const role_t blocker = play_until_stop();
  const bool may_leave_sleepers = may_owe_a_wake_up(blocker);
  const pid_t child = run.is_stopped ? fork_and_use(blocker) : 0;
  release(&stage, blocker);

  outcome->held = !crowd_passes_lock(may_leave_sleepers);
  if (outcome->held) {
    CHECK(run.is_stopped && blocker != WRITER && scenario->call < SIGNAL);
    run.jumps = stop.ending == JUMP && blocker == READER && run.was_noted;
    CHECK(sem_post(&run.go_on) == 0);
  } else if (may_leave_sleepers && is_on_condition()) {
    contend_for_condition();
  } else if (outcome->nudged) {
    check_usable(&stage);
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
