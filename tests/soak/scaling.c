/* usage: soak_scaling RUNS
 * Prints what it costs to get one waiter out of a line of 200 and of 2,000: the CPU time of the whole process, from
 * when all are asleep until the last is out, divided by their number. Thousands of threads are dearer to
 * wake whatever they wait for, which the last rows show: glibc's mutex, and a relay with no list at all. */
#define _GNU_SOURCE
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

#include "work.h"

typedef enum { UNLOCK, TIMEOUT, SIGNAL, BROADCAST, WAIT_TIMEOUT, EXITS } exit_t;
static const char *const exit_names[EXITS] = {"unlock", "lock timeout", "signal", "broadcast", "wait timeout"};

enum { FEW = 200, MANY = 2000, MOST_RUNS = 99 };
#define SETTLING (40 * MILLISECOND)
#define TIMEOUT_GAP (50 * MICROSECOND)

typedef struct trial {
  const kind_t *kind;
  exit_t exit;
  uint32_t waiters;
  lock_t lock;
  int64_t begins_at;
  uint32_t arrived; /* Atomic. */
  uint32_t left;    /* Atomic. */
  int64_t cpu_at_end;
  pthread_barrier_t gate;
} trial_t;

static int64_t process_cpu_time(void) {
  struct timespec time;
  CHECK(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time) == 0);
  return to_ns(time);
}

static bool waits_on_condition(const trial_t *trial) { return trial->exit >= SIGNAL; }

/* The stride is prime, so the deadlines come in an order that takes waiters from all over the line. */
static void *stand_in_line(void *argument) {
  trial_t *trial = argument;
  const access_t *access = &trial->kind->exclusive;
  pthread_barrier_wait(&trial->gate);
  if (waits_on_condition(trial)) CHECK(access->lock(&trial->lock, NULL) == 0);
  const uint32_t place = lock2_atomic_add_u32(&trial->arrived, 1);
  const int64_t at = trial->begins_at + place * 773 % trial->waiters * TIMEOUT_GAP;
  const struct timespec time = {at / SECOND, at % SECOND};
  const struct timespec *deadline = trial->exit == TIMEOUT || trial->exit == WAIT_TIMEOUT ? &time : NULL;
  const int error = (waits_on_condition(trial) ? trial->kind->wait : access->lock)(&trial->lock, deadline);
  CHECK(error == (deadline == NULL ? 0 : ETIMEDOUT));
  if (trial->exit != TIMEOUT) access->unlock(&trial->lock);
  if (lock2_atomic_add_u32(&trial->left, 1) == trial->waiters) trial->cpu_at_end = process_cpu_time();
  pthread_barrier_wait(&trial->gate);
  return NULL;
}

static void notify_under_lock(trial_t *trial) {
  CHECK(trial->kind->exclusive.lock(&trial->lock, NULL) == 0);
  trial->kind->notify(&trial->lock, trial->exit == BROADCAST);
  trial->kind->exclusive.unlock(&trial->lock);
}

static double microseconds_per_waiter(const kind_t *kind, exit_t exit, uint32_t waiters) {
  static pthread_t threads[MANY];
  trial_t trial = {.kind = kind, .exit = exit, .waiters = waiters};
  watchdog("a trial hangs", 2 * PATIENCE);
  init_lock(kind, &trial.lock);
  CHECK(pthread_barrier_init(&trial.gate, NULL, waiters + 1) == 0);
  for (uint32_t index = 0; index < waiters; index++) threads[index] = start_small_thread(stand_in_line, &trial);
  if (!waits_on_condition(&trial)) CHECK(kind->exclusive.lock(&trial.lock, NULL) == 0);
  trial.begins_at = now_ns() + SETTLING + 20 * MICROSECOND * waiters;
  pthread_barrier_wait(&trial.gate);
  AWAIT(lock2_atomic_load_u32(&trial.arrived) == waiters);
  sleep_ns(trial.begins_at - now_ns());

  const int64_t cpu_at_start = process_cpu_time();
  if (exit == UNLOCK) kind->exclusive.unlock(&trial.lock);
  if (exit == BROADCAST) notify_under_lock(&trial);
  for (uint32_t index = 0; exit == SIGNAL && index < waiters; index++) notify_under_lock(&trial);
  pthread_barrier_wait(&trial.gate);
  if (exit == TIMEOUT) kind->exclusive.unlock(&trial.lock);
  join_threads(threads, waiters);
  pthread_barrier_destroy(&trial.gate);
  return (double)(trial.cpu_at_end - cpu_at_start) / MICROSECOND / waiters;
}

static int compare(const void *one, const void *other) {
  return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

static double median(double *values, size_t count) {
  qsort(values, count, sizeof *values, compare);
  return values[count / 2];
}

/* A ticket lock in which each waiter sleeps on a semaphore of its own. It has no deadlines. */
static sem_t batons[MANY + 2];
static uint32_t tickets_taken; /* Atomic. */
static uint32_t tickets_served;

static void relay_init(lock_t *lock) {
  (void)lock;
  tickets_taken = tickets_served = 0;
  for (size_t index = 0; index < COUNT_OF(batons); index++) CHECK(sem_init(&batons[index], 0, index == 0) == 0);
}

static int relay_lock(lock_t *lock, const struct timespec *deadline) {
  (void)lock;
  (void)deadline;
  return sem_wait(&batons[lock2_atomic_add_u32(&tickets_taken, 1) - 1]);
}

static void relay_unlock(lock_t *lock) {
  (void)lock;
  CHECK(sem_post(&batons[++tickets_served]) == 0);
}

static const kind_t relay = {.name = "relay", .init = relay_init, .exclusive = {relay_lock, NULL, relay_unlock}};

static void print_rows(const kind_t *kind, size_t runs) {
  const exit_t end = kind == &relay ? TIMEOUT : kind->wait == NULL ? SIGNAL : EXITS;
  for (exit_t exit = 0; exit < end; exit++) {
    double few[MOST_RUNS];
    double many[MOST_RUNS];
    for (size_t run = 0; run < runs; run++) {
      few[run] = microseconds_per_waiter(kind, exit, FEW);
      many[run] = microseconds_per_waiter(kind, exit, MANY);
    }
    printf("%-14s %-13s %8.1f %8.1f %6.2f\n", kind->name, exit_names[exit], median(few, runs), median(many, runs),
           median(many, runs) / median(few, runs));
    fflush(stdout);
  }
}

int main(int argc, char **argv) {
  const size_t runs = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
  CHECK(runs >= 1 && runs <= MOST_RUNS);
  printf("CPU microseconds for each waiter, median of %zu runs\n", runs);
  printf("%-14s %-13s %8d %8d %6s\n", "lock", "way out", FEW, MANY, "ratio");
  const kind_t *const kinds[] = {&lock2_kinds[0], &lock2_kinds[2], &lock2_kinds[3], &pthread_kinds[0], &relay};
  for (size_t index = 0; index < COUNT_OF(kinds); index++) print_rows(kinds[index], runs);
  return 0;
}
