#define _GNU_SOURCE
#include "work.h"

#include <sched.h>

enum { TOKENS = 2 };

void open_station(station_t *station, const kind_t *kind) {
  *station = (station_t){.kind = kind, .tokens = TOKENS};
  init_lock(kind, &station->lock);
}

void close_station(station_t *station) {
  CHECK(station->kind->exclusive->trylock(&station->lock));
  CHECK(station->steps == 2 * station->writes);
  CHECK(station->tokens == TOKENS);
  station->kind->exclusive->unlock(&station->lock);
}

/* Now and then a holder loses its CPU, so that the others sleep and time out. */
static void linger(uint64_t *seed) {
  const uint32_t choice = random_below(seed, 1000);
  if (choice < 4) sched_yield();
  if (choice == 4) sleep_ns(random_below(seed, 200 * MICROSECOND));
}

/* From a microsecond to some milliseconds, with every magnitude as likely. */
static struct timespec random_deadline(uint64_t *seed) {
  return lock2_deadline_after(LOCK2_CLOCK_MONOTONIC,
                              random_below(seed, (uint32_t)MICROSECOND << random_below(seed, 14)));
}

static bool succeeded_in_time(int error, struct timespec deadline) {
  CHECK(error == 0 || (error == ETIMEDOUT && now_ns() >= to_ns(deadline)));
  return error == 0;
}

static bool acquire(const way_t *way, lock_t *lock, uint64_t *seed) {
  const uint32_t choice = random_below(seed, 4);
  if (choice == 0) return way->trylock(lock);
  if (choice == 1) {
    const struct timespec deadline = random_deadline(seed);
    return succeeded_in_time(take(way, lock, &deadline), deadline);
  }
  CHECK(take(way, lock, NULL) == 0);
  return true;
}

static void write_at(station_t *station, uint64_t *seed) {
  const way_t *way = station->kind->exclusive;
  if (!acquire(way, &station->lock, seed)) return;
  CHECK(station->steps++ % 2 == 0);
  if (station->kind->has_owner) {
    CHECK(acquire(way, &station->lock, seed));
    way->unlock(&station->lock);
  }
  linger(seed);
  station->steps++;
  lock2_atomic_add_u64_explicit(&station->writes, 1, LOCK2_RELAXED);
  way->unlock(&station->lock);
}

static void read_at(station_t *station, uint64_t *seed) {
  if (!acquire(station->kind->shared, &station->lock, seed)) return;
  const uint64_t steps = station->steps;
  linger(seed);
  CHECK(steps % 2 == 0 && station->steps == steps);
  station->kind->shared->unlock(&station->lock);
}

static void unlock_station(void *argument) {
  station_t *station = argument;
  CHECK(station->steps % 2 == 0);
  station->kind->exclusive->unlock(&station->lock);
}

/* A borrower that times out leaves without a token, even if there is one: it must have consumed no signal. */
static bool take_token(station_t *station, const struct timespec *deadline) {
  while (station->tokens == 0) {
    const int error = station->kind->wait(&station->lock, deadline);
    CHECK(error == 0 || deadline != NULL);
    if (deadline != NULL && !succeeded_in_time(error, *deadline)) return false;
  }
  station->tokens--;
  return true;
}

void borrow(station_t *station, uint64_t *seed) {
  const kind_t *kind = station->kind;
  const struct timespec deadline = random_deadline(seed);
  volatile bool has_token = false;
  CHECK(take(kind->exclusive, &station->lock, NULL) == 0);
  pthread_cleanup_push(unlock_station, station);
  has_token = take_token(station, random_below(seed, 3) == 0 ? &deadline : NULL);
  pthread_cleanup_pop(true);
  if (!has_token) return;
  if (random_below(seed, 20) == 0) sched_yield();
  CHECK(take(kind->exclusive, &station->lock, NULL) == 0);
  station->tokens++;
  kind->notify(&station->lock, random_below(seed, 200) == 0);
  unlock_station(station);
}

static void run_once(void *station) {
  sched_yield();
  ((station_t *)station)->once_runs++;
}

/* Stretches of rare and of frequent writes take turns, so that holds move between the table and the count. */
void visit(station_t *station, uint64_t *seed, bool borrows) {
  const uint64_t writes = lock2_atomic_load_u64_explicit(&station->writes, LOCK2_RELAXED);
  lock2_once_call(&station->once, run_once, station);
  CHECK(station->once_runs == 1);
  if (station->kind->shared != NULL && random_below(seed, writes % 128 < 8 ? 200 : 3) != 0) {
    read_at(station, seed);
  } else if (station->kind->wait != NULL && borrows && random_below(seed, 3) == 0) {
    borrow(station, seed);
  } else {
    write_at(station, seed);
  }
}

pthread_t start_small_thread(void *(*function)(void *), void *argument) {
  pthread_attr_t attributes;
  pthread_t thread;
  CHECK(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, (size_t)256 * 1024) == 0);
  CHECK(pthread_create(&thread, &attributes, function, argument) == 0);
  pthread_attr_destroy(&attributes);
  return thread;
}
