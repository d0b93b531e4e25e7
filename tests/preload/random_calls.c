/* Prints the results of a seeded sequence of pthread calls, which a few threads make in turn on locks of every kind.
 * It keeps to calls that return at once, and whose result is defined or is one that docs/preload.md promises.
 * usage: random_calls SEED */
#include <semaphore.h>
#include <stdio.h>

#include "harness.h"

enum { THREADS = 3, TURNS = 300, CALLS_PER_TURN = 40, LOCKS = 4, NOBODY = -1 };

typedef struct mutex {
  pthread_mutex_t object;
  int kind;
  int owner;
  int depth;
  bool destroyed;
  bool miscounted; /* glibc's destroy refuses a mutex that was once unlocked too often. */
} mutex_t;

typedef struct rwlock {
  pthread_rwlock_t object;
  int writer;
  int readers;
} rwlock_t;

static mutex_t mutexes[LOCKS];
static rwlock_t rwlocks[LOCKS];
static pthread_cond_t conds[LOCKS];
static uint64_t seed;
static int self; /* The thread whose turn it is. */

static int below(size_t bound) { return (int)random_below(&seed, (uint32_t)bound); }

/* The deadline of the next call. None is in the future. */
static clockid_t clock_id;
static struct timespec deadline;

static void choose_deadline(void) {
  const clockid_t clocks[] = {CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_BOOTTIME, -1};
  const struct timespec times[] = {{0, 0}, {0, SECOND - 1}, {-1, 0}, {INT64_MIN, 1}, {0, SECOND}, {0, -1}, {-1, -1}};
  clock_id = clocks[below(COUNT_OF(clocks))];
  deadline = times[below(COUNT_OF(times))];
}

static int record(const char *call, int result) {
  printf("%s = %d, errno %d", call, result, errno);
  return result;
}

#define CALL(call) record(#call, (errno = 0, (call)))

static bool has_type(const mutex_t *mutex, int type) { return (mutex->kind & TYPE_BITS) == type; }

static bool checks_owner(const mutex_t *mutex) {
  return has_type(mutex, PTHREAD_MUTEX_RECURSIVE) || has_type(mutex, PTHREAD_MUTEX_ERRORCHECK);
}

static void renew_mutex(mutex_t *mutex) {
  const int protocols[] = {0, 0, 0, 0, 0, SHARED, ROBUST, INHERIT, CEILING, SHARED | ROBUST | INHERIT};
  *mutex = (mutex_t){.owner = NOBODY};
  if (below(4) == 0) return; /* The static initialiser. */
  mutex->kind = below(TYPE_BITS + 1);
  mutex->kind |= protocols[below(COUNT_OF(protocols))];
  init_mutex(&mutex->object, mutex->kind);
}

static void note_lock(mutex_t *mutex, int result) {
  if (result != 0) return;
  mutex->owner = self;
  mutex->depth++;
}

static void unlock_mutex(mutex_t *mutex) {
  if (mutex->owner != self && !checks_owner(mutex) && (mutex->kind & CEILING)) return;
  if (CALL(pthread_mutex_unlock(&mutex->object)) != 0) return;
  mutex->miscounted |= mutex->depth == 0;
  if (mutex->depth > 0 && --mutex->depth == 0) mutex->owner = NOBODY;
}

static void wait_with(mutex_t *mutex) {
  pthread_cond_t *cond = &conds[below(LOCKS)];
  if (mutex->owner != self && !checks_owner(mutex) && !mutex->destroyed) return;
  if (below(2)) {
    CALL(pthread_cond_timedwait(cond, &mutex->object, &deadline));
  } else {
    CALL(pthread_cond_clockwait(cond, &mutex->object, clock_id, &deadline));
  }
}

static void call_on_mutex(mutex_t *mutex) {
  pthread_mutex_t *object = &mutex->object;
  const bool would_block = mutex->owner != NOBODY && !(mutex->owner == self && checks_owner(mutex));
  printf("mutex of kind %d, owner %d, depth %d: ", mutex->kind, mutex->owner, mutex->depth);
  const int choice = below(12);
  if (choice < 2 && !would_block) {
    note_lock(mutex, CALL(pthread_mutex_lock(object)));
  } else if (choice < 3) {
    note_lock(mutex, CALL(pthread_mutex_trylock(object)));
  } else if (choice < 4) {
    note_lock(mutex, CALL(pthread_mutex_timedlock(object, &deadline)));
  } else if (choice < 5) {
    note_lock(mutex, CALL(pthread_mutex_clocklock(object, clock_id, &deadline)));
  } else if (choice < 8) {
    unlock_mutex(mutex);
  } else if (choice < 10) {
    wait_with(mutex);
  } else if (choice < 11) {
    /* glibc also lets a held robust mutex be destroyed, and then keeps it on the owner's list. */
    if (mutex->miscounted || (mutex->kind & ROBUST)) return;
    mutex->destroyed |= CALL(pthread_mutex_destroy(object)) == 0;
  } else if (mutex->owner == NOBODY || mutex->kind <= TYPE_BITS) {
    renew_mutex(mutex);
  }
}

static void renew_rwlock(rwlock_t *rwlock) {
  *rwlock = (rwlock_t){.writer = NOBODY};
  const bool shared = below(4) == 0;
  init_rwlock(&rwlock->object, shared, below(3));
}

static int try_to_read(pthread_rwlock_t *object, bool would_block) {
  const int choice = below(4);
  if (choice == 0 && !would_block) return CALL(pthread_rwlock_rdlock(object));
  if (choice <= 1) return CALL(pthread_rwlock_tryrdlock(object));
  if (choice == 2) return CALL(pthread_rwlock_timedrdlock(object, &deadline));
  return CALL(pthread_rwlock_clockrdlock(object, clock_id, &deadline));
}

static int try_to_write(pthread_rwlock_t *object, bool would_block) {
  const int choice = below(4);
  if (choice == 0 && !would_block) return CALL(pthread_rwlock_wrlock(object));
  if (choice <= 1) return CALL(pthread_rwlock_trywrlock(object));
  if (choice == 2) return CALL(pthread_rwlock_timedwrlock(object, &deadline));
  return CALL(pthread_rwlock_clockwrlock(object, clock_id, &deadline));
}

static void call_on_rwlock(rwlock_t *rwlock) {
  const bool another_writes = rwlock->writer != NOBODY && rwlock->writer != self;
  printf("rwlock with writer %d and %d readers: ", rwlock->writer, rwlock->readers);
  const int choice = below(100);
  if (choice < 40) {
    rwlock->readers += try_to_read(&rwlock->object, another_writes) == 0;
  } else if (choice < 55) {
    if (try_to_write(&rwlock->object, another_writes || rwlock->readers > 0) == 0) rwlock->writer = self;
  } else if (choice < 96) {
    if (rwlock->writer != self && rwlock->readers == 0) return;
    CALL(pthread_rwlock_unlock(&rwlock->object));
    rwlock->readers -= rwlock->readers > 0;
    rwlock->writer = NOBODY;
  } else if (choice < 98) {
    CALL(pthread_rwlock_destroy(&rwlock->object));
  } else {
    renew_rwlock(rwlock);
  }
}

static void call_on_cond(pthread_cond_t *cond) {
  const int choice = below(6);
  if (choice == 0) CALL(pthread_cond_signal(cond));
  if (choice == 1) CALL(pthread_cond_broadcast(cond));
  if (choice == 2) CALL(pthread_cond_destroy(cond));
  if (choice > 2) init_cond(cond, choice == 3, below(2));
}

static sem_t turns[THREADS];
static sem_t turn_over;

static void take_turns(void *turn) {
  while (sem_wait(turn) == 0) {
    for (int call = 0; call < CALLS_PER_TURN; call++) {
      choose_deadline();
      printf("\nthread %d, clock %d, time %ld %ld, ", self, clock_id, deadline.tv_sec, deadline.tv_nsec);
      const int choice = below(10);
      const int lock = below(LOCKS);
      if (choice < 5) call_on_mutex(&mutexes[lock]);
      if (choice == 5) call_on_cond(&conds[lock]);
      if (choice > 5) call_on_rwlock(&rwlocks[lock]);
    }
    CHECK(sem_post(&turn_over) == 0);
  }
}

int main(int count, char **arguments) {
  CHECK(count == 2 && is_preloaded() == is_replaced());
  alarm(PATIENCE / SECOND);
  seed = strtoull(arguments[1], NULL, 0);
  for (int lock = 0; lock < LOCKS; lock++) {
    renew_mutex(&mutexes[lock]);
    renew_rwlock(&rwlocks[lock]);
  }
  CHECK(sem_init(&turn_over, 0, 0) == 0);
  for (int thread = 0; thread < THREADS; thread++) {
    CHECK(sem_init(&turns[thread], 0, 0) == 0);
    start_thread(take_turns, &turns[thread]);
  }
  for (int turn = 0; turn < TURNS; turn++) {
    self = below(THREADS);
    CHECK(sem_post(&turns[self]) == 0 && sem_wait(&turn_over) == 0);
  }
  return 0;
}
