/* For tests that run on lock2's own locks or on the pthread ones, and watch from outside how threads sleep. */
#ifndef LOCK2_TESTS_CAST_H
#define LOCK2_TESTS_CAST_H

#include "harness.h"
#include "kinds.h"

/* `name` is "linked" or "pthread". With the second, LD_PRELOAD decides whose locks they are. */
void choose_locks(const char *name);
extern const kind_t *kinds;
bool is_linked(void);
bool is_glibc(void);

/* Those that any thread may unlock. The first of `kinds` is the mutex. */
#define EACH_KIND                                                \
  for (const kind_t *kind = kinds; kind < kinds + KINDS; kind++) \
    if (!kind->has_owner)

typedef struct stage {
  lock_t lock;
  const kind_t *kind;
  volatile uint64_t steps; /* Odd while a writer is inside. */
  bool is_open;            /* What waiters on the condition wait for. */
  atomic_int passed;       /* How many calls of the pass functions have ended. */
} stage_t;

void open_stage(stage_t *stage, const kind_t *kind);

/* A mutex's readers are writers. */
typedef enum { NOBODY, WRITER, READER } role_t;
const way_t *way_of(const stage_t *stage, role_t role);
void hold(stage_t *stage, role_t role);
void release(stage_t *stage, role_t role);
bool is_free(stage_t *stage);

/* Thread functions, which take a stage. */
void pass_writing(void *argument);
void pass_reading(void *argument);
void pass_once_open(void *argument);

void notify_open(stage_t *stage, bool all);

/* A thread, whose record must stay in place until it is joined. */
typedef struct actor {
  pthread_t thread;
  _Atomic pid_t id;
  thread_function_t *function;
  void *argument;
  event_t done;
} actor_t;

/* NAPPING and DEEP are futex waits, with a timer and without. */
typedef enum { BUSY, NAPPING, DEEP, DONE } state_t;

void start_actor(actor_t *actor, thread_function_t *function, void *argument);
void join_actors(const actor_t *actors, size_t count);
state_t state_of(const actor_t *actor);
bool sleeps_on(const actor_t *actor, const stage_t *stage);
long sleeps_of_all(const actor_t *actors, size_t count);

/* AWAIT with fewer looks, for a condition that is slow to come or dear to test. */
#define AWAIT_SLOWLY(condition) AWAIT((condition) || (sleep_ns(MILLISECOND), false))

/* Waits until each is in `state` or a later one, all at the same time. */
void await_actors(const actor_t *actors, size_t count, state_t state);

/* Checks that the lock is free, and that it and its condition wake sleepers that have no timer. */
void check_usable(stage_t *stage);

#endif
