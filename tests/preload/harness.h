/* For tests in plain pthread calls, which run once on glibc alone and once under the preload. */
#ifndef LOCK2_TESTS_PRELOAD_HARNESS_H
#define LOCK2_TESTS_PRELOAD_HARNESS_H

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "child.h"
#include "suite.h"

/* Whether LD_PRELOAD names the preload, and whether a mutex is in fact handled by it. */
bool is_preloaded(void);
bool is_replaced(void);

/* Runs the tests, after checking that those two agree. */
#define RUN_TESTS(tests) (CHECK(is_preloaded() == is_replaced()), cmocka_run_group_tests(tests, NULL, NULL))

/* A mutex's kind is a PTHREAD_MUTEX_* type and any of these. Each of them leaves the mutex to glibc. */
enum { TYPE_BITS = 3, SHARED = 4, ROBUST = 8, INHERIT = 16, CEILING = 32 };
#define EACH_TYPE for (int type = PTHREAD_MUTEX_NORMAL; type <= PTHREAD_MUTEX_ADAPTIVE_NP; type++)
void init_mutex(pthread_mutex_t *mutex, int kind);
void init_cond(pthread_cond_t *cond, bool shared, clockid_t clock);
void init_rwlock(pthread_rwlock_t *rwlock, bool shared, int preference);

struct timespec time_in(clockid_t clock, int64_t nanoseconds);

/* Zeroed memory on pages of its own, which forked children share. */
void *map_shared(size_t size);

typedef struct blocked {
  pthread_t thread;
  pid_t id;
} blocked_t;

/* Starts a thread, and returns once it is asleep in `function`. */
blocked_t start_blocked(thread_function_t *function, void *argument);
void await_asleep(pid_t id);

void on_signal(int number, void (*handler)(int));

/* Thread functions. Each takes the lock that it is given, and releases it. */
void pass_mutex(void *mutex);
void pass_as_reader(void *rwlock);
void pass_as_writer(void *rwlock);

/* Has a few threads fight for the lock, and checks that it excluded them. */
void contend_for_mutex(pthread_mutex_t *mutex);
void contend_for_rwlock(pthread_rwlock_t *rwlock);

/* A flag to wait for. Zeroed memory is one that is down, with the default mutex and condition. */
typedef struct flag {
  pthread_mutex_t mutex;
  pthread_cond_t cond;
  bool raised;
} flag_t;
void await_flag(void *argument); /* A thread function. */
void raise_flag(flag_t *flag);

/* Each pairing of our or glibc's condition with our or glibc's error-checking mutex. */
#define EACH_PAIRING for (int pairing = 0; pairing < 4; pairing++)
void init_flag(flag_t *flag, int pairing);

#endif
