/* Small programs as users write them, each with the one report that ThreadSanitizer should give, if any. */
#ifndef LOCK2_TESTS_SCENARIO_H
#define LOCK2_TESTS_SCENARIO_H

#include <lock2/lock2.h>

#include "support.h"

typedef struct scenario {
  const char *name;
  thread_function_t *run;
  const char *report; /* Null: none. */
} scenario_t;

#define SCENARIO(name) static void name(void *unused __attribute__((unused)))
#define EXPECT(name, report) \
  { #name, name, report }

/* Each ends in a null entry. */
extern const scenario_t correct_programs[], faulty_programs[], handover_programs[];

/* Runs the two on threads of their own, `second` after `first` has returned, in a way that the sanitizer cannot see. */
void one_after_the_other(thread_function_t *first, thread_function_t *second);

/* Takes and releases two locks, the second inside the first. */
void nest_mutexes(lock2_mutex_t *outer, lock2_mutex_t *inner);
void nest_monitors(lock2_monitor_t *outer, lock2_monitor_t *inner);
void nest_rwlocks(lock2_rwlock_t *read, lock2_rwlock_t *written);

#endif
