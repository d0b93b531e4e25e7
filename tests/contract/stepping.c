/* usage: contract_stepping linked|pthread SAMPLES|every [PART OF A SCENARIO'S NAME]
 * A thread that is stopped, jumps out or vanishes in a fork keeps no running thread from a lock that it does not hold.
 * Sleepers may wait for it only if it had been woken or was about to wake them. This checks that at SAMPLES
 * instructions of each scenario, or at every one. Each trial has a process of its own. Set SEED for another sample.
 * glibc's own locks do not pass. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <sys/wait.h>

#include "trial.h"

/* Trials mostly sleep. A run through every instruction shares out each scenario among several processes. */
enum { AT_ONCE = 48, SHARES = 8, MOST_FAILURES = 2 };

static const char *const call_names[] = {"lock", "timed lock", "unlock", "wait", "timed wait", "signal", "broadcast"};
static const char *const role_names[] = {"nobody", "writer", "reader"};

static const struct {
  call_t call;
  role_t victim;
  role_t blocker;
} calls[] = {
    {LOCK, WRITER, NOBODY},   {LOCK, READER, NOBODY},       {LOCK, WRITER, WRITER},       {LOCK, WRITER, READER},
    {LOCK, READER, WRITER},   {TIMED_LOCK, WRITER, WRITER}, {TIMED_LOCK, WRITER, READER}, {TIMED_LOCK, READER, WRITER},
    {UNLOCK, WRITER, NOBODY}, {UNLOCK, READER, NOBODY},     {WAIT, WRITER, NOBODY},       {TIMED_WAIT, WRITER, NOBODY},
    {SIGNAL, WRITER, NOBODY}, {BROADCAST, WRITER, NOBODY},
};

static const struct {
  const char *letters;
  bool is_first;
} crowds[] = {{"", true},    {"W", true},        {"w", true},        {"WRW", true}, {"Wr", true},
              {"Rw", true},  {"WW", false},      {"Rr", false},      {"C", true},   {"CC", true},
              {"CC", false}, {"CCCCCCCC", true}, {"CCCCCCCC", false}};

static bool makes_sense(const scenario_t *scenario) {
  const bool is_mutex = scenario->kind->shared == NULL;
  const size_t size = strlen(scenario->crowd);
  const bool sleeps = scenario->blocker != NOBODY || scenario->call == WAIT || scenario->call == TIMED_WAIT;
  if (is_mutex ? scenario->victim > WRITER || scenario->blocker > WRITER : scenario->call >= WAIT) return false;
  if (!sleeps && !scenario->crowd_is_first) return false;
  if (scenario->call >= WAIT) return size == 0 || scenario->crowd[0] == 'C';
  if (scenario->crowd[0] == 'C') return false;
  if (scenario->call == UNLOCK) return true;
  return sleeps ? size == 3 || !scenario->crowd_is_first : size == 0;
}

typedef struct tally {
  atomic_long stops;
  atomic_long held;
  atomic_long nudged;
  atomic_long failures;
} tally_t;

static tally_t *tally;

typedef struct subject {
  scenario_t scenario;
  char name[200];
} subject_t;

/* Returns false if it failed. */
static bool try_once(const subject_t *subject, stop_t stop, outcome_t *outcome) {
  memset(outcome, 0, offsetof(outcome_t, path));
  const pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    alarm(PATIENCE / SECOND);
    run_trial(&subject->scenario, stop, outcome);
    _exit(0);
  }
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child);
  tally->stops += outcome->address != NULL;
  tally->held += outcome->held;
  tally->nudged += outcome->nudged;
  if (status == 0) return true;
  Dl_info place = {.dli_fname = "no stop"};
  dladdr(outcome->address, &place);
  fprintf(stderr, "FAILED (%s): %s, with a %s after %ld instructions, at %s+%#tx\n",
          WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "a check", subject->name,
          stop.ending == JUMP ? "jump" : "resumption", stop.steps, place.dli_fname,
          outcome->address - (const unsigned char *)place.dli_fbase);
  tally->failures++;
  return false;
}

/* Stops at the instruction that came after `steps` others in `stepped`. A victim that runs freely may take another
 * path, and then it is stepped. */
static bool try_at(const subject_t *subject, const outcome_t *stepped, long steps, ending_t ending,
                   outcome_t *outcome) {
  stop_t stop = {steps, stepped->path[steps], 0, ending};
  for (long index = 0; index <= steps; index++) stop.visits += stepped->path[index] == stop.breakpoint;
  if (!try_once(subject, stop, outcome)) return false;
  return outcome->address != NULL || try_once(subject, (stop_t){.steps = steps, .ending = ending}, outcome);
}

static void await_a_child(void) {
  int status = 0;
  CHECK(wait(&status) > 0 && status == 0);
}

/* The endings take turns, so other crowds or seeds give an instruction the other one. */
static void try_share(const subject_t *subject, const outcome_t *stepped, long samples, long share, uint64_t seed) {
  outcome_t *outcome = map_shared(sizeof *outcome);
  const long first_ending = random_below(&seed, ENDINGS);
  int failures = 0;
  for (long index = 0; failures < MOST_FAILURES; index++) {
    const long steps = samples == 0 ? index * SHARES + share : random_below(&seed, (uint32_t)stepped->steps);
    if (samples == 0 ? steps >= stepped->steps : index == samples) return;
    failures += !try_at(subject, stepped, steps, (first_ending + index + share) % ENDINGS, outcome);
  }
}

static void try_scenario(const subject_t *subject, long samples, uint64_t seed) {
  outcome_t *stepped = map_shared(sizeof *stepped);
  if (!try_once(subject, (stop_t){.steps = LONG_MAX}, stepped)) return;
  CHECK(stepped->steps > 10);
  const long shares = samples == 0 ? SHARES : 1;
  for (long share = 0; share < shares; share++) {
    if (fork() != 0) continue;
    try_share(subject, stepped, samples, share, seed);
    _exit(0);
  }
  for (long share = 0; share < shares; share++) await_a_child();
  if (samples == 0) fprintf(stderr, "%s: %ld instructions\n", subject->name, stepped->steps);
}

int main(int argc, char **argv) {
  const long samples = argc < 3 ? 0 : strtol(argv[2], NULL, 10);
  if (argc < 3 || argc > 4 || (samples <= 0 && strcmp(argv[2], "every") != 0)) {
    fprintf(stderr, "usage: %s linked|pthread SAMPLES|every [PART OF A SCENARIO'S NAME]\n", argv[0]);
    return 2;
  }
  choose_locks(argv[1]);
  tally = map_shared(sizeof *tally);
  const char *seed_text = getenv("SEED");
  uint64_t seed = seed_text == NULL ? 1 : strtoull(seed_text, NULL, 10);
  const int at_once = samples == 0 ? AT_ONCE / SHARES : AT_ONCE;
  int started = 0;
  EACH_KIND for (size_t index = 0; index < COUNT_OF(calls) * COUNT_OF(crowds); index++) {
    const size_t call = index / COUNT_OF(crowds);
    const size_t crowd = index % COUNT_OF(crowds);
    subject_t subject = {.scenario = {kind, calls[call].call, calls[call].victim, calls[call].blocker,
                                      crowds[crowd].letters, crowds[crowd].is_first}};
    const scenario_t *scenario = &subject.scenario;
    snprintf(subject.name, sizeof subject.name, "%s: %s's %s behind %s, '%s' %s", kind->name,
             role_names[scenario->victim], call_names[scenario->call], role_names[scenario->blocker], scenario->crowd,
             scenario->crowd_is_first ? "first" : "later");
    const uint32_t own_seed = random_below(&seed, UINT32_MAX);
    if (!makes_sense(scenario) || (argc == 4 && strstr(subject.name, argv[3]) == NULL)) continue;
    if (started++ >= at_once) await_a_child();
    const pid_t child = fork();
    CHECK(child >= 0);
    if (child != 0) continue;
    try_scenario(&subject, samples, own_seed);
    _exit(0);
  }
  for (int left = started < at_once ? started : at_once; left > 0; left--) await_a_child();
  printf(
      "%d scenarios, %ld stops: %ld of a holder, %ld that left a lock's sleeper until later contention, %ld failures\n",
      started, tally->stops, tally->held, tally->nudged, tally->failures);
  if (started == 0) fprintf(stderr, "no scenario has that name\n");
  return tally->stops == 0 || tally->failures != 0;
}
