#include "harness.h"

#include <stdio.h>
#include <sys/mman.h>

bool is_preloaded(void) {
  const char *libraries = getenv("LD_PRELOAD");
  return libraries != NULL && strstr(libraries, "liblock2_preload") != NULL;
}

/* Only glibc uses the first word. */
bool is_replaced(void) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  CHECK(pthread_mutex_lock(&mutex) == 0);
  const bool replaced = mutex.__data.__lock == 0;
  CHECK(pthread_mutex_unlock(&mutex) == 0);
  return replaced;
}

void init_mutex(pthread_mutex_t *mutex, int kind) {
  pthread_mutexattr_t attributes;
  CHECK(pthread_mutexattr_init(&attributes) == 0);
  CHECK(pthread_mutexattr_settype(&attributes, kind & TYPE_BITS) == 0);
  if (kind & SHARED) CHECK(pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED) == 0);
  if (kind & ROBUST) CHECK(pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST) == 0);
  if (kind & INHERIT) CHECK(pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT) == 0);
  if (kind & CEILING) CHECK(pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_PROTECT) == 0);
  CHECK(pthread_mutex_init(mutex, &attributes) == 0);
}

void init_cond(pthread_cond_t *cond, bool shared, clockid_t clock) {
  pthread_condattr_t attributes;
  CHECK(pthread_condattr_init(&attributes) == 0);
  CHECK(pthread_condattr_setpshared(&attributes, shared) == 0);
  CHECK(pthread_condattr_setclock(&attributes, clock) == 0);
  CHECK(pthread_cond_init(cond, &attributes) == 0);
}

void init_rwlock(pthread_rwlock_t *rwlock, bool shared, int preference) {
  pthread_rwlockattr_t attributes;
  CHECK(pthread_rwlockattr_init(&attributes) == 0);
  CHECK(pthread_rwlockattr_setpshared(&attributes, shared) == 0);
  CHECK(pthread_rwlockattr_setkind_np(&attributes, preference) == 0);
  CHECK(pthread_rwlock_init(rwlock, &attributes) == 0);
}

struct timespec time_in(clockid_t clock, int64_t nanoseconds) {
  return lock2_deadline_after(clock, nanoseconds);
}

void *map_shared(size_t size) {
  void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  CHECK(memory != MAP_FAILED);
  return memory;
}

typedef struct start {
  thread_function_t *function;
  void *argument;
  _Atomic pid_t id;
} start_t;

static void announce_and_call(void *argument) {
  start_t *start = argument;
  thread_function_t *function = start->function;
  argument = start->argument;
  start->id = gettid();
  function(argument);
}

void await_asleep(pid_t id) { AWAIT(is_asleep(id)); }

blocked_t start_blocked(thread_function_t *function, void *argument) {
  start_t start = {function, argument, 0};
  const pthread_t thread = start_thread(announce_and_call, &start);
  AWAIT(start.id != 0);
  await_asleep(start.id);
  return (blocked_t){thread, start.id};
}

void on_signal(int number, void (*handler)(int)) {
  const struct sigaction action = {.sa_handler = handler};
  CHECK(sigaction(number, &action, NULL) == 0);
}

void pass_mutex(void *mutex) { CHECK(pthread_mutex_lock(mutex) == 0 && pthread_mutex_unlock(mutex) == 0); }

void pass_as_reader(void *rwlock) { CHECK(pthread_rwlock_rdlock(rwlock) == 0 && pthread_rwlock_unlock(rwlock) == 0); }

void pass_as_writer(void *rwlock) { CHECK(pthread_rwlock_wrlock(rwlock) == 0 && pthread_rwlock_unlock(rwlock) == 0); }

enum { RIVALS = 3, ROUNDS = 2000 };

typedef struct contest {
  void *lock;
  int count;
} contest_t;

/* The odd sleep makes the others park, and makes a lock that does not exclude lose counts. */
static void count_slowly(contest_t *contest, int round) {
  const int seen = contest->count;
  if (round % 500 == 0) sleep_ns(100 * MICROSECOND);
  contest->count = seen + 1;
}

static void count_under_mutex(void *argument) {
  contest_t *contest = argument;
  for (int round = 0; round < ROUNDS; round++) {
    CHECK(pthread_mutex_lock(contest->lock) == 0);
    count_slowly(contest, round);
    CHECK(pthread_mutex_unlock(contest->lock) == 0);
  }
}

static void count_under_rwlock(void *argument) {
  contest_t *contest = argument;
  for (int round = 0; round < ROUNDS; round++) {
    pass_as_reader(contest->lock);
    CHECK(pthread_rwlock_wrlock(contest->lock) == 0);
    count_slowly(contest, round);
    CHECK(pthread_rwlock_unlock(contest->lock) == 0);
  }
}

static void contend(thread_function_t *count, void *lock) {
  contest_t contest = {lock, 0};
  run_threads(RIVALS, count, &contest);
  CHECK(contest.count == RIVALS * ROUNDS);
}

void contend_for_mutex(pthread_mutex_t *mutex) { contend(count_under_mutex, mutex); }

void contend_for_rwlock(pthread_rwlock_t *rwlock) { contend(count_under_rwlock, rwlock); }

void await_flag(void *argument) {
  flag_t *flag = argument;
  CHECK(pthread_mutex_lock(&flag->mutex) == 0);
  while (!flag->raised) CHECK(pthread_cond_wait(&flag->cond, &flag->mutex) == 0);
  CHECK(pthread_mutex_unlock(&flag->mutex) == 0);
}

void raise_flag(flag_t *flag) {
  CHECK(pthread_mutex_lock(&flag->mutex) == 0);
  flag->raised = true;
  CHECK(pthread_cond_signal(&flag->cond) == 0);
  CHECK(pthread_mutex_unlock(&flag->mutex) == 0);
}

void init_flag(flag_t *flag, int pairing) {
  init_mutex(&flag->mutex, PTHREAD_MUTEX_ERRORCHECK | (pairing & 1 ? SHARED : 0));
  init_cond(&flag->cond, pairing & 2, CLOCK_REALTIME);
  flag->raised = false;
}
