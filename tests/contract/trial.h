/* One trial: a victim is single-stepped through a call and stopped at one instruction, while a crowd uses the lock. */
#ifndef LOCK2_TESTS_TRIAL_H
#define LOCK2_TESTS_TRIAL_H

#include "cast.h"

/* The timed calls time out. */
typedef enum { LOCK, TIMED_LOCK, UNLOCK, WAIT, TIMED_WAIT, SIGNAL, BROADCAST } call_t;

/* What the victim does once the others have had their turn, and the process has forked. */
typedef enum { RESUME, JUMP, ENDINGS } ending_t;

enum { LARGEST_CROWD = 8, LONGEST_PATH = 1 << 16 };

typedef struct scenario {
  const kind_t *kind;
  call_t call;
  role_t victim;
  role_t blocker; /* It holds the lock until the victim sleeps with no timer, or stops. */
  /* A letter for each thread: W for a writer, R for a reader, C for a waiter on the condition. Those in capitals sleep
   * with no timer, and the others are left napping. */
  const char *crowd;
  bool crowd_is_first; /* Otherwise it comes once the victim sleeps or has stopped. */
} scenario_t;

/* Where to stop. Stepping costs some microseconds for each instruction, so a breakpoint is quicker. */
typedef struct stop {
  long steps;
  const unsigned char
      *breakpoint; /* If it is not null, the victim runs freely until it has come there `visits` times. */
  long visits;
  ending_t ending;
} stop_t;

typedef struct outcome {
  long steps;
  const unsigned char *address; /* Where the victim stopped, or null. */
  bool held;                    /* It was stopped as a holder, and so was allowed to hold the others up. */
  bool nudged;                  /* Sleepers were left until later contention, where that is allowed. */
  const unsigned char *path[LONGEST_PATH];
} outcome_t;

/* Once for each process, which it ends if a promise is broken. It fills in `outcome` as it goes. */
void run_trial(const scenario_t *scenario, stop_t stop, outcome_t *outcome);

#endif
