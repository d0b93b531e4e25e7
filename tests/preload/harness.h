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

/* Zeroed memory that is shared with a program that this one executes, which calls the second function. */
void *create_peer_memory(size_t size);
void *map_peer_memory(size_t size);

/* What the kernel says of one of this process's threads. */
typedef struct futex_wait {
  uintptr_t address; /* 0 unless the thread sleeps on a futex. */
  int operation;
  bool has_timer;
} futex_wait_t;
futex_wait_t futex_wait_of(pid_t id);
long sleeps_so_far(pid_t id);

/* From glibc 2.41, a deferred cancellation acts in a blocking system call, and not in a handler on top of it. */
bool cancels_only_in_system_calls(void);

/* Joins the thread. */
bool was_cancelled(pthread_t thread);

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
