#define _GNU_SOURCE
#include "support.h"

#include <lock2/atomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __linux__
#include <dirent.h>
#include <sys/prctl.h>
#include <unistd.h>
#endif

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(memory, size) (void)0
#define ASAN_UNPOISON_MEMORY_REGION(memory, size) (void)0
#endif

void check_failed(const char *file, int line, const char *what) {
  fflush(stdout);
  fprintf(stderr, "%s:%d: FAILED: %s\n", file, line, what);
  fflush(stderr);
  _Exit(EXIT_FAILURE);
}

int64_t to_ns(struct timespec time) { return time.tv_sec * SECOND + time.tv_nsec; }

int64_t clock_ns(lock2_clock_t clock) {
  struct timespec time;
  CHECK(clock_gettime(clock == LOCK2_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC, &time) == 0);
  return to_ns(time);
}

int64_t now_ns(void) { return clock_ns(LOCK2_CLOCK_MONOTONIC); }

void sleep_ns(int64_t nanoseconds) {
  const int64_t end = now_ns() + nanoseconds;
  for (int64_t left = nanoseconds; left > 0; left = end - now_ns()) {
    const struct timespec span = {.tv_sec = (time_t)(left / SECOND), .tv_nsec = (long)(left % SECOND)};
    nanosleep(&span, NULL);
  }
}

static void *watched;
static int64_t watched_until;

static void watch(void *unused) {
  (void)unused;
  while (now_ns() < lock2_atomic_load_i64(&watched_until)) sleep_ns(SECOND);
  check_failed("watchdog", 0, lock2_atomic_load_ptr(&watched));
}

void watchdog(const char *what, int64_t nanoseconds) {
  lock2_atomic_store_ptr(&watched, (void *)what);
  if (lock2_atomic_swap_i64(&watched_until, now_ns() + nanoseconds) == 0) pthread_detach(start_thread(watch, NULL));
}

typedef struct call {
  thread_function_t *function;
  void *argument;
} call_t;

static void *make_call(void *allocated) {
  const call_t call = *(call_t *)allocated;
  free(allocated);
  call.function(call.argument);
  return NULL;
}

pthread_t start_thread(thread_function_t *function, void *argument) {
  call_t *call = malloc(sizeof *call);
  CHECK(call != NULL);
  *call = (call_t){function, argument};
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, make_call, call) == 0);
  return thread;
}

void join_thread(pthread_t thread) { CHECK(pthread_join(thread, NULL) == 0); }

void join_threads(const pthread_t *threads, size_t count) {
  for (size_t index = 0; index < count; index++) join_thread(threads[index]);
}

typedef struct gated_call {
  call_t call;
  event_t go;
} gated_call_t;

static void make_gated_call(void *argument) {
  const gated_call_t *gated = argument;
  event_wait(&gated->go);
  gated->call.function(gated->call.argument);
}

void run_threads(size_t count, thread_function_t *function, void *argument) {
  gated_call_t gated = {.call = {function, argument}};
  pthread_t *threads = calloc(count, sizeof *threads);
  CHECK(threads != NULL);
  for (size_t index = 0; index < count; index++) threads[index] = start_thread(make_gated_call, &gated);
  event_set(&gated.go);
  join_threads(threads, count);
  free(threads);
}

#ifdef __linux__
/* The kernel's ABI names a thread's CPU clock by the complement of its id, above three bits. */
int thread_id_of(pthread_t thread) {
  clockid_t clock = 0;
  CHECK(pthread_getcpuclockid(thread, &clock) == 0);
  return (int)(~(unsigned)clock >> 3);
}

bool is_asleep(int thread_id) {
  char text[256];
  snprintf(text, sizeof text, "/proc/%d/stat", thread_id);
  FILE *file = fopen(text, "r");
  if (file == NULL) return false;
  const bool asleep = fgets(text, sizeof text, file) != NULL && strstr(text, ") S ") != NULL;
  fclose(file);
  return asleep;
}

void put_off_timers(void) { CHECK(prctl(PR_SET_TIMERSLACK, ~0UL >> (sizeof(long) == 8 ? 24 : 1), 0, 0, 0) == 0); }

static int threads_awake(void) {
  DIR *threads = opendir("/proc/self/task");
  CHECK(threads != NULL);
  int awake = 0;
  for (const struct dirent *entry; (entry = readdir(threads)) != NULL;) {
    const int id = (int)strtol(entry->d_name, NULL, 10);
    awake += id != 0 && id != gettid() && !is_asleep(id);
  }
  closedir(threads);
  return awake;
}

void await_others_asleep(void) { AWAIT(threads_awake() == 0); }
#else
void await_others_asleep(void) {}
#endif

static void announce_and_call(void *argument) {
  gated_call_t *gated = argument;
  const call_t call = gated->call;
  event_set(&gated->go);
  call.function(call.argument);
}

pthread_t start_asleep(thread_function_t *function, void *argument) {
  gated_call_t gated = {.call = {function, argument}};
#ifdef __linux__
  const pthread_t thread = start_thread(announce_and_call, &gated);
  AWAIT(event_is_set(&gated.go) && is_asleep(thread_id_of(thread)));
#else
  const uint64_t parks = lock2_counters_get().parks;
  const pthread_t thread = start_thread(announce_and_call, &gated);
  AWAIT(event_is_set(&gated.go) && lock2_counters_get().parks > parks);
#endif
  return thread;
}

static bool stays_quiet_through_a_nap(void) {
  await_others_asleep();
  const uint64_t parks = lock2_counters_get().parks;
  sleep_ns(5 * MILLISECOND);
  await_others_asleep();
  return lock2_counters_get().parks == parks;
}

void await_naps_over(void) { AWAIT(stays_quiet_through_a_nap()); }

void event_set(event_t *event) { lock2_atomic_store_u32(&event->happened, 1); }

bool event_is_set(const event_t *event) { return lock2_atomic_load_u32(&event->happened) != 0; }

void event_wait(const event_t *event) { AWAIT(event_is_set(event)); }

enum { POISON = 0xa5 };

void poison(void *memory, size_t size) {
  memset(memory, POISON, size);
  ASAN_POISON_MEMORY_REGION(memory, size);
}

bool is_poisoned(void *memory, size_t size) {
  ASAN_UNPOISON_MEMORY_REGION(memory, size);
  const unsigned char *bytes = memory;
  return bytes[0] == POISON && memcmp(bytes, bytes + 1, size - 1) == 0;
}

void overwrite_stack(void) {
  volatile unsigned char stack[16384];
  for (size_t index = 0; index < sizeof stack; index++) stack[index] = POISON;
}

/* Knuth's 64-bit linear congruential generator. Only its high bits are any good. */
uint32_t random_below(uint64_t *state, uint32_t bound) {
  *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
  return (uint32_t)((*state >> 32) * bound >> 32);
}
