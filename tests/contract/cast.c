#include "cast.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "internals.h"

const kind_t *kinds;

void choose_locks(const char *name) {
  CHECK(strcmp(name, "linked") == 0 || strcmp(name, "pthread") == 0);
  CHECK(is_preloaded() == is_replaced());
  kinds = strcmp(name, "linked") == 0 ? lock2_kinds : pthread_kinds;
}

bool is_linked(void) { return kinds == lock2_kinds; }

bool is_glibc(void) { return !is_linked() && !is_preloaded(); }

void open_stage(stage_t *stage, const kind_t *kind) {
  *stage = (stage_t){.kind = kind};
  init_lock(kind, &stage->lock);
}

const access_t *access_of(const stage_t *stage, role_t role) {
  return role == WRITER || stage->kind->shared.lock == NULL ? &stage->kind->exclusive : &stage->kind->shared;
}

void hold(stage_t *stage, role_t role) {
  if (role == BIASED_READER) bias_readers(stage);
  if (role != NOBODY) CHECK(access_of(stage, role)->lock(&stage->lock, NULL) == 0);
}

void release(stage_t *stage, role_t role) {
  if (role != NOBODY) access_of(stage, role)->unlock(&stage->lock);
}

bool is_free(stage_t *stage) {
  if (!stage->kind->exclusive.trylock(&stage->lock)) return false;
  release(stage, WRITER);
  return true;
}

static void read_often(void *stage) {
  for (int round = 0; round < 600; round++) {
    hold(stage, READER);
    release(stage, READER);
  }
}

/* The preload's rwlock starts with lock2's. */
void bias_readers(stage_t *stage) {
  if (stage->kind->shared.lock == NULL) return;
  hold(stage, READER);
  join_thread(start_thread(read_often, stage));
  release(stage, READER);
  CHECK(is_glibc() || is_biased(&stage->lock.rwlock));
}

void pass_writing(void *argument) {
  stage_t *stage = argument;
  hold(stage, WRITER);
  CHECK(stage->steps++ % 2 == 0);
  stage->steps++;
  release(stage, WRITER);
  stage->passed++;
}

void pass_reading(void *argument) {
  stage_t *stage = argument;
  hold(stage, READER);
  CHECK(stage->steps % 2 == 0);
  release(stage, READER);
  stage->passed++;
}

void pass_once_open(void *argument) {
  stage_t *stage = argument;
  hold(stage, WRITER);
  while (!stage->is_open) CHECK(stage->kind->wait(&stage->lock, NULL) == 0);
  release(stage, WRITER);
  stage->passed++;
}

void notify_open(stage_t *stage, bool all) {
  hold(stage, WRITER);
  stage->is_open = true;
  release(stage, WRITER);
  stage->kind->notify(&stage->lock, all);
}

static void act(void *argument) {
  actor_t *actor = argument;
  actor->id = gettid();
  actor->function(actor->argument);
  event_set(&actor->done);
}

void start_actor(actor_t *actor, thread_function_t *function, void *argument) {
  *actor = (actor_t){.function = function, .argument = argument};
  actor->thread = start_thread(act, actor);
}

void join_actors(const actor_t *actors, size_t count) {
  for (size_t index = 0; index < count; index++) join_thread(actors[index].thread);
}

/* The text is empty if the thread has ended. It takes no lock, as the thread that is asked about could wait for it. */
static void read_about(pid_t id, const char *name, char *text, size_t size) {
  snprintf(text, size, "/proc/self/task/%d/%s", id, name);
  const int file = open(text, O_RDONLY);
  const ssize_t length = file < 0 ? 0 : read(file, text, size - 1);
  text[length < 0 ? 0 : length] = '\0';
  if (file >= 0) close(file);
}

/* Returns the address that it sleeps on, or 0. */
static uintptr_t futex_of(const actor_t *actor, bool *has_timer) {
  char text[256];
  read_about(actor->id, "syscall", text, sizeof text);
  char *next = text;
  if (strtol(next, &next, 10) != SYS_futex) return 0;
  uintptr_t arguments[4];
  for (size_t index = 0; index < COUNT_OF(arguments); index++) arguments[index] = strtoul(next, &next, 16);
  *has_timer = arguments[3] != 0;
  return arguments[0];
}

state_t state_of(const actor_t *actor) {
  bool has_timer = false;
  if (event_is_set(&actor->done)) return DONE;
  return futex_of(actor, &has_timer) == 0 ? BUSY : has_timer ? NAPPING : DEEP;
}

bool sleeps_on(const actor_t *actor, const stage_t *stage) {
  bool has_timer = false;
  return futex_of(actor, &has_timer) - (uintptr_t)&stage->lock < sizeof stage->lock;
}

long sleeps_so_far(pid_t id) {
  static const char name[] = "\nvoluntary_ctxt_switches:";
  char text[4096];
  read_about(id, "status", text, sizeof text);
  const char *line = strstr(text, name);
  return line == NULL ? 0 : strtol(line + strlen(name), NULL, 10);
}

long sleeps_of_all(const actor_t *actors, size_t count) {
  long sleeps = 0;
  for (size_t index = 0; index < count; index++) sleeps += sleeps_so_far(actors[index].id);
  return sleeps;
}

/* -1 unless each is in `state` or a later one. Otherwise a number that changes when any of them has run. */
static long progress_of(const actor_t *actors, size_t count, state_t state) {
  long progress = 0;
  for (size_t index = count; index-- != 0;) {
    const state_t seen = state_of(&actors[index]);
    if (seen < state) return -1;
    progress += seen == DONE ? 1L << 24 : count == 1 ? 0 : sleeps_so_far(actors[index].id);
  }
  return progress;
}

static bool have_reached(const actor_t *actors, size_t count, state_t state) {
  const long progress = progress_of(actors, count, state);
  return progress >= 0 && (count == 1 || progress_of(actors, count, state) == progress);
}

void await_actors(const actor_t *actors, size_t count, state_t state) {
  AWAIT_SLOWLY(have_reached(actors, count, state));
}

void check_usable(stage_t *stage) {
  actor_t actors[3];
  const size_t count = stage->kind->wait == NULL ? 2 : 3;
  CHECK(stage->kind->exclusive.trylock(&stage->lock));
  stage->is_open = false;
  start_actor(&actors[0], pass_writing, stage);
  start_actor(&actors[1], pass_reading, stage);
  if (count == 3) start_actor(&actors[2], pass_once_open, stage);
  for (size_t index = 0; index < count; index++) await_actors(&actors[index], 1, DEEP);
  CHECK(!event_is_set(&actors[0].done) && !event_is_set(&actors[1].done));
  release(stage, WRITER);
  join_actors(actors, 2);
  if (count == 2) return;
  await_actors(&actors[2], 1, DEEP);
  notify_open(stage, false);
  join_thread(actors[2].thread);
}
