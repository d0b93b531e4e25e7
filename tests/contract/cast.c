#include "cast.h"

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

const way_t *way_of(const stage_t *stage, role_t role) {
  return role == WRITER || stage->kind->shared == NULL ? stage->kind->exclusive : stage->kind->shared;
}

void hold(stage_t *stage, role_t role) {
  if (role != NOBODY) CHECK(take(way_of(stage, role), &stage->lock, NULL) == 0);
}

void release(stage_t *stage, role_t role) {
  if (role != NOBODY) way_of(stage, role)->unlock(&stage->lock);
}

bool is_free(stage_t *stage) {
  if (!stage->kind->exclusive->trylock(&stage->lock)) return false;
  release(stage, WRITER);
  return true;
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

state_t state_of(const actor_t *actor) {
  if (event_is_set(&actor->done)) return DONE;
  const futex_wait_t wait = futex_wait_of(actor->id);
  return wait.address == 0 ? BUSY : wait.has_timer ? NAPPING : DEEP;
}

bool sleeps_on(const actor_t *actor, const stage_t *stage) {
  return futex_wait_of(actor->id).address - (uintptr_t)&stage->lock < sizeof stage->lock;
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
  CHECK(stage->kind->exclusive->trylock(&stage->lock));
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
