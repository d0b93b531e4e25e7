/* Child processes for tests. POSIX only. */
#ifndef LOCK2_TESTS_CHILD_H
#define LOCK2_TESTS_CHILD_H

#include <sys/types.h>

#include "support.h"

LOCK2_BEGIN_C

typedef struct child {
  int exit_code; /* -1 if a signal ended it. */
  int signal;    /* 0 if it exited. SIGALRM if it hung. */
  char errors[1024];
} child_t;

/* Calls `function` in a child made by `fork_function`, and waits for it. It collects the start of its stderr. */
child_t run_child(pid_t (*fork_function)(void), thread_function_t *function, void *argument);

/* The same, for a child that is to return. Otherwise it prints what went wrong and returns false. */
bool child_succeeds(pid_t (*fork_function)(void), thread_function_t *function, void *argument);

LOCK2_END_C

#endif
