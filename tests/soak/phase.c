#define _GNU_SOURCE
#include "phase.h"

#include <signal.h>
#include <unistd.h>

#include "child.h"
#include "work.h"

#define HANG (60 * SECOND)

/* The first KINDS stations get most of the work. The others are met rarely, and so go through every early state. */
static station_t stations[64 * KINDS];
static station_t handlers_station;
static pthread_barrier_t start_line;

typedef struct worker {
  pthread_t thread;
  uint64_t seed;
  uint64_t operations;
  event_t stop;
} worker_t;

static worker_t workers[MOST_WORKERS];

static void *work(void *argument) {
  worker_t *worker = argument;
  while (!event_is_set(&worker->stop)) {
    const uint32_t choices = random_below(&worker->seed, 8) == 0 ? COUNT_OF(stations) : KINDS;
    station_t *station = &stations[random_below(&worker->seed, choices)];
    for (uint32_t burst = 1 + random_below(&worker->seed, 8); burst != 0; burst--, worker->operations++) {
      visit(station, &worker->seed, true);
    }
  }
  return NULL;
}

/* A thread's first monitor maps memory for it, once for each thread identity. That is to happen in the first round. */
static void *work_from_the_start(void *worker) {
  lock2_monitor_t monitor = LOCK2_MONITOR_INIT;
  CHECK(lock2_monitor_enter(&monitor) == 0 && lock2_monitor_exit(&monitor) == 0);
  pthread_barrier_wait(&start_line);
  return work(worker);
}

/* It may wait for a lock, or stop its thread for long enough to be overtaken, wherever that thread was. */
static void handle_signal(int signal) {
  (void)signal;
  const int saved = errno;
  uint64_t seed = (uint64_t)now_ns();
  visit(&handlers_station, &seed, false);
  if (random_below(&seed, 2000) == 0) sleep_ns(60 * MILLISECOND);
  errno = saved;
}

static void replace(worker_t *worker) {
  event_set(&worker->stop);
  join_thread(worker->thread);
  worker->stop = (event_t){0};
  worker->thread = start_small_thread(work, worker);
}

typedef struct victim {
  station_t *station;
  uint64_t seed;
  event_t started;
} victim_t;

static void *wait_in_vain(void *argument) {
  victim_t *victim = argument;
  const kind_t *kind = victim->station->kind;
  const way_t *way = kind->shared != NULL && victim->seed % 2 == 0 ? kind->shared : kind->exclusive;
  event_set(&victim->started);
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
  take(way, &victim->station->lock, NULL);
  check_failed(__FILE__, __LINE__, "got a lock that was held");
}

static void *borrow_until_cancelled(void *argument) {
  victim_t *victim = argument;
  event_set(&victim->started);
  for (;;) {
    borrow(victim->station, &victim->seed);
    pthread_testcancel();
  }
  return NULL;
}

/* Cancels it within its first microseconds, or when it has gone to sleep. */
static void cancel_victim(void *(*function)(void *), station_t *station, uint64_t *seed) {
  victim_t victim = {.station = station, .seed = random_below(seed, UINT32_MAX)};
  const pthread_t thread = start_small_thread(function, &victim);
  for (const int64_t end = now_ns() + 200 * MICROSECOND; !event_is_set(&victim.started) && now_ns() < end;) continue;
  if (random_below(seed, 2) == 0) sleep_ns(random_below(seed, MILLISECOND));
  CHECK(pthread_cancel(thread) == 0);
  join_thread(thread);
}

static station_t *lock_ownerless_station(uint64_t *seed) {
  for (;;) {
    station_t *station = &stations[random_below(seed, KINDS)];
    if (station->kind->has_owner) continue;
    CHECK(take(station->kind->exclusive, &station->lock, NULL) == 0);
    return station;
  }
}

static void cancel_a_locker(uint64_t *seed) {
  station_t *station = lock_ownerless_station(seed);
  cancel_victim(wait_in_vain, station, seed);
  station->kind->exclusive->unlock(&station->lock);
}

static void visit_for_a_while(void *station) {
  uint64_t seed = (uint64_t)now_ns();
  for (int round = 0; round < 300; round++) visit(station, &seed, false);
}

static void carry_on_in_child(void *argument) {
  station_t *station = argument;
  station->kind->exclusive->unlock(&station->lock);
  run_threads(3, visit_for_a_while, station);
  CHECK(station->steps == 2 * station->writes);
}

static void fork_holding_a_lock(uint64_t *seed) {
  station_t *station = lock_ownerless_station(seed);
  CHECK(child_succeeds(fork, carry_on_in_child, station));
  station->kind->exclusive->unlock(&station->lock);
}

static void disturb(uint32_t worker_count, uint64_t *seed, tally_t *tally) {
  watchdog("a disturbance hangs", HANG);
  for (int round = 0; round < 20; round++, tally->signals++) {
    CHECK(pthread_kill(workers[random_below(seed, worker_count)].thread, SIGUSR1) == 0);
    if (round % 4 == 0) sleep_ns(random_below(seed, MILLISECOND));
  }
  replace(&workers[random_below(seed, worker_count)]);
  tally->replacements++;
  cancel_a_locker(seed);
  cancel_victim(borrow_until_cancelled, &stations[0], seed);
  tally->cancellations += 2;
  fork_holding_a_lock(seed);
  tally->forks++;
  lock2_monitor_deflate_idle();
}

void run_phase(const kind_t *kinds, uint32_t worker_count, int64_t nanoseconds, uint64_t *seed, tally_t *tally) {
  const struct sigaction action = {.sa_handler = handle_signal};
  CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
  watchdog("starting the workers hangs", HANG);
  open_station(&handlers_station, &kinds[0]);
  for (size_t index = 0; index < COUNT_OF(stations); index++) open_station(&stations[index], &kinds[index % KINDS]);
  /* A once that is running at a fork never ends in the child. */
  for (size_t index = 0; index < KINDS; index++) visit(&stations[index], seed, false);

  CHECK(pthread_barrier_init(&start_line, NULL, worker_count + 1) == 0);
  for (uint32_t index = 0; index < worker_count; index++) {
    workers[index] = (worker_t){.seed = random_below(seed, UINT32_MAX)};
    workers[index].thread = start_small_thread(work_from_the_start, &workers[index]);
  }
  const int64_t end = now_ns() + nanoseconds;
  pthread_barrier_wait(&start_line);
  do {
    disturb(worker_count, seed, tally);
  } while (now_ns() < end);

  watchdog("a worker hangs", HANG);
  for (uint32_t index = 0; index < worker_count; index++) event_set(&workers[index].stop);
  for (uint32_t index = 0; index < worker_count; index++) {
    join_thread(workers[index].thread);
    tally->operations += workers[index].operations;
  }
  pthread_barrier_destroy(&start_line);
  for (size_t index = 0; index < COUNT_OF(stations); index++) close_station(&stations[index]);
  close_station(&handlers_station);
  lock2_monitor_deflate_idle();
  CHECK(lock2_counters_get().records_in_use == 0);
}
