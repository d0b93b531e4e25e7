/* Runs each scenario in a child process, and compares what ThreadSanitizer says with what it should. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "child.h"
#include "scenario.h"

static thread_function_t *turns[2];
static uint32_t turn;

static void take_turn(void *argument) {
  thread_function_t **function = argument;
  const uint32_t own = (uint32_t)(function - turns);
  AWAIT(lock2_atomic_load_u32_explicit(&turn, LOCK2_RELAXED) == own);
  (*function)(NULL);
  lock2_atomic_store_u32_explicit(&turn, own + 1, LOCK2_RELAXED);
}

void one_after_the_other(thread_function_t *first, thread_function_t *second) {
  turns[0] = first;
  turns[1] = second;
  turn = 0;
  const pthread_t threads[] = {start_thread(take_turn, &turns[0]), start_thread(take_turn, &turns[1])};
  join_threads(threads, COUNT_OF(threads));
}

void nest_mutexes(lock2_mutex_t *outer, lock2_mutex_t *inner) {
  lock2_mutex_lock(outer);
  lock2_mutex_lock(inner);
  lock2_mutex_unlock(inner);
  lock2_mutex_unlock(outer);
}

void nest_monitors(lock2_monitor_t *outer, lock2_monitor_t *inner) {
  CHECK(lock2_monitor_enter(outer) == 0 && lock2_monitor_enter(inner) == 0);
  CHECK(lock2_monitor_exit(inner) == 0 && lock2_monitor_exit(outer) == 0);
}

void nest_rwlocks(lock2_rwlock_t *read, lock2_rwlock_t *written) {
  lock2_rwlock_rdlock(read);
  lock2_rwlock_wrlock(written);
  lock2_rwlock_wrunlock(written);
  lock2_rwlock_rdunlock(read);
}

static bool behaves(const scenario_t *scenario) {
  const child_t child = run_child(fork, scenario->run, NULL);
  const char *const prefix = "WARNING: ThreadSanitizer: ";
  const char *report = strstr(child.errors, prefix);
  const bool expected = scenario->report == NULL
                            ? child.exit_code == 0 && child.errors[0] == '\0'
                            : report != NULL && strstr(report, scenario->report) == report + strlen(prefix);
  printf("%s %s\n", expected ? "ok    " : "FAILED", scenario->name);
  if (!expected) printf("exit code %d, signal %d\n%s\n", child.exit_code, child.signal, child.errors);
  return expected;
}

int main(void) {
  int failures = 0;
  const scenario_t *const lists[] = {correct_programs, faulty_programs, handover_programs};
  for (size_t list = 0; list < COUNT_OF(lists); list++) {
    for (const scenario_t *scenario = lists[list]; scenario->name != NULL; scenario++) failures += !behaves(scenario);
  }
  return failures != 0;
}
