/* What a rwlock would let a new thread do. A thread that reads it already cannot tell, since it may pass a writer. */
#ifndef LOCK2_TESTS_OPENINGS_H
#define LOCK2_TESTS_OPENINGS_H

#include <lock2/rwlock.h>

#include "support.h"

typedef struct opening {
  lock2_rwlock_t *rwlock;
  bool (*trylock)(lock2_rwlock_t *);
  void (*unlock)(lock2_rwlock_t *);
  bool is_open;
} opening_t;

static inline void try_opening(void *argument) {
  opening_t *opening = (opening_t *)argument;
  opening->is_open = opening->trylock(opening->rwlock);
  if (opening->is_open) opening->unlock(opening->rwlock);
}

static inline bool admits(lock2_rwlock_t *rwlock, bool (*trylock)(lock2_rwlock_t *), void (*unlock)(lock2_rwlock_t *)) {
  opening_t opening = {rwlock, trylock, unlock, false};
  join_thread(start_thread(try_opening, &opening));
  return opening.is_open;
}

static inline bool is_free(lock2_rwlock_t *rwlock) {
  return admits(rwlock, lock2_rwlock_trywrlock, lock2_rwlock_wrunlock);
}

static inline bool admits_a_reader(lock2_rwlock_t *rwlock) {
  return admits(rwlock, lock2_rwlock_tryrdlock, lock2_rwlock_rdunlock);
}

typedef enum { UNHELD, READ, UPGRADABLE, CLOSED } hold_t;

/* The strongest hold on it. It is also CLOSED while a writer waits. */
static inline hold_t hold_on(lock2_rwlock_t *rwlock) {
  if (!admits_a_reader(rwlock)) return CLOSED;
  if (!admits(rwlock, lock2_rwlock_tryuplock, lock2_rwlock_upunlock)) return UPGRADABLE;
  return is_free(rwlock) ? UNHELD : READ;
}

/* Thread functions. */
static inline void read_once(void *rwlock) {
  lock2_rwlock_rdlock((lock2_rwlock_t *)rwlock);
  lock2_rwlock_rdunlock((lock2_rwlock_t *)rwlock);
}

static inline void write_once(void *rwlock) {
  lock2_rwlock_wrlock((lock2_rwlock_t *)rwlock);
  lock2_rwlock_wrunlock((lock2_rwlock_t *)rwlock);
}

#endif
