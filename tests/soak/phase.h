/* One phase of the soak: workers use fresh locks of every kind, while the calling thread disturbs them. */
#ifndef LOCK2_SOAK_PHASE_H
#define LOCK2_SOAK_PHASE_H

#include "kinds.h"

enum { MOST_WORKERS = 2000 };

typedef struct tally {
  uint64_t operations;
  uint64_t signals;
  uint64_t replacements;
  uint64_t cancellations;
  uint64_t forks;
} tally_t;

/* Lasts about `nanoseconds`, but makes every kind of disturbance at least once. Adds to `tally`. */
void run_phase(const kind_t *kinds, uint32_t worker_count, int64_t nanoseconds, uint64_t *seed, tally_t *tally);

#endif
