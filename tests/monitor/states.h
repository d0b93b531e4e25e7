/* Ways to bring a monitor into each state, and to have other threads act on it. */
#ifndef LOCK2_TESTS_MONITOR_STATES_H
#define LOCK2_TESTS_MONITOR_STATES_H

#include <lock2/monitor.h>

#include "support.h"

/* Returns an idle monitor that the next entry holds as the name says. They are never reused. */
typedef lock2_monitor_t *maker_t(void);
lock2_monitor_t *fresh_monitor(void);
lock2_monitor_t *thin_monitor(void);
lock2_monitor_t *fat_monitor(void);
lock2_monitor_t *deflated_monitor(void);

#define MAKERS 4
extern maker_t *const makers[MAKERS];

/* Runs the next statement with `name` as a monitor of each kind. */
#define FOR_EACH_KIND(name)                    \
  for (size_t kind = 0; kind < MAKERS; kind++) \
    for (lock2_monitor_t * (name) = makers[kind](); (name) != NULL; (name) = NULL)

/* Whether a monitor that the calling thread enters first becomes biased. */
bool can_bias(void);

lock2_monitor_state_t state_of(const lock2_monitor_t *monitor);

/* These CHECK that the calls succeed. The last two suit start_thread. */
void enter(lock2_monitor_t *monitor);
void leave(lock2_monitor_t *monitor);
void visit(void *monitor);
void inflate(void *monitor);

/* Enters enough fresh monitors to end a suspension of the calling thread's bias. */
void use_many_fresh_monitors(void *unused);

/* Whether another thread can enter now. */
bool is_open_to_others(lock2_monitor_t *monitor);

/* A thread that holds a monitor until told to exit. */
typedef struct holder {
  lock2_monitor_t *monitor;
  uintptr_t name;
  event_t inside, may_exit;
  pthread_t thread;
} holder_t;
void start_holder(holder_t *holder, lock2_monitor_t *monitor);
void finish_holder(holder_t *holder);

#endif
