/* lock2's locks and the pthread ones behind one interface. A null deadline means never; the clock is monotonic. */
#ifndef LOCK2_SOAK_KINDS_H
#define LOCK2_SOAK_KINDS_H

#include <lock2/lock2.h>

#include "calls.h"
#include "support.h"

typedef struct lock {
  union {
    lock2_mutex_t mutex;
    lock2_recursive_t recursive;
    lock2_rwlock_t rwlock;
    lock2_monitor_t monitor;
    pthread_mutex_t posix_mutex;
    pthread_rwlock_t posix_rwlock;
  };
  union {
    lock2_cond_t cond;
    pthread_cond_t posix_cond;
  };
} lock_t;

typedef struct kind {
  const char *name;
  void (*init)(lock_t *); /* Null: zeros do. */
  const way_t *exclusive;
  const way_t *shared;                                    /* Null but in a rwlock. */
  int (*wait)(lock_t *, const struct timespec *deadline); /* Null in a rwlock. */
  void (*notify)(lock_t *, bool all);
  bool has_owner; /* It is re-entrant, and is held neither across a fork nor against a thread that is cancelled. */
} kind_t;

enum { KINDS = 4 };

/* The first of each is the plain mutex. */
extern const kind_t lock2_kinds[KINDS], pthread_kinds[KINDS];

static inline int take(const way_t *way, lock_t *lock, const struct timespec *deadline) {
  if (deadline != NULL) return way->lock_until(lock, LOCK2_CLOCK_MONOTONIC, deadline);
  way->lock(lock);
  return 0;
}

static inline void init_lock(const kind_t *kind, lock_t *lock) {
  static const lock_t zeros;
  *lock = zeros;
  if (kind->init != NULL) kind->init(lock);
}

#endif
