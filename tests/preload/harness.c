#include "harness.h"

#include <fcntl.h>
#include <gnu/libc-version.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* lib/preload/endless_wait.hpp defines it. */
enum { ENDLESS_WAIT = 0x7fffffff };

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

enum { PEER_FILE = 100 };

void *create_peer_memory(size_t size) {
  CHECK(dup2(memfd_create("peer", 0), PEER_FILE) == PEER_FILE && ftruncate(PEER_FILE, (off_t)size) == 0);
  return map_peer_memory(size);
}

void *map_peer_memory(size_t size) {
  void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, PEER_FILE, 0);
  CHECK(memory != MAP_FAILED);
  return memory;
}

/* The text is empty if the thread has ended. It takes no lock, as the thread that is asked about could wait for it. */
static void read_about(pid_t id, const char *name, char *text, size_t size) {
  snprintf(text, size, "/proc/self/task/%d/%s", id, name);
  const int file = open(text, O_RDONLY);
  const ssize_t length = file < 0 ? 0 : read(file, text, size - 1);
  text[length < 0 ? 0 : length] = '\0';
  if (file >= 0) close(file);
}

futex_wait_t futex_wait_of(pid_t id) {
  char text[256];
  read_about(id, "syscall", text, sizeof text);
  char *next = text;
  if (strtol(next, &next, 10) != SYS_futex) return (futex_wait_t){0};
  uintptr_t arguments[6];
  for (size_t index = 0; index < COUNT_OF(arguments); index++) arguments[index] = strtoul(next, &next, 16);
  return (futex_wait_t){arguments[0], (int)arguments[1], arguments[3] != 0 && arguments[5] != ENDLESS_WAIT};
}

long sleeps_so_far(pid_t id) {
  static const char name[] = "\nvoluntary_ctxt_switches:";
  char text[4096];
  read_about(id, "status", text, sizeof text);
  const char *line = strstr(text, name);
  return line == NULL ? 0 : strtol(line + strlen(name), NULL, 10);
}

bool cancels_only_in_system_calls(void) { return strverscmp(gnu_get_libc_version(), "2.41") >= 0; }

bool was_cancelled(pthread_t thread) {
  void *result = NULL;
  CHECK(pthread_join(thread, &result) == 0);
  return result == PTHREAD_CANCELED;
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
