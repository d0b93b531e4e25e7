/* What the soak's threads do, and the checks that they make as they go. */
#ifndef LOCK2_SOAK_WORK_H
#define LOCK2_SOAK_WORK_H

#include "kinds.h"

/* A lock and what it guards. */
typedef struct station {
  const kind_t *kind;
  lock_t lock;
  volatile uint64_t steps; /* Odd while a writer is inside. */
  uint64_t writes;         /* Atomic: half of `steps`, unless an update was lost. */
  uint32_t tokens;         /* Borrowers wait on the condition for one. */
  lock2_once_t once;
  uint32_t once_runs;
} station_t;

void open_station(station_t *station, const kind_t *kind);

/* Checks that all is in order, now that nobody uses it. */
void close_station(station_t *station);

/* One random operation. `borrows` allows those that wait for other threads' tokens. */
void visit(station_t *station, uint64_t *seed, bool borrows);

/* Takes a token and gives it back. The wait for it may be a cancellation point. */
void borrow(station_t *station, uint64_t *seed);

/* A thread with a small stack, as there are thousands. */
pthread_t start_small_thread(void *(*function)(void *), void *argument);

#endif
