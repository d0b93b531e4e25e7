/* Every way in which a thread can have to wait for a lock, so that a promise that all locks make is tested once. */
#ifndef LOCK2_TESTS_WAYS_H
#define LOCK2_TESTS_WAYS_H

#include "calls.h"
#include "internals.h"
#include "suite.h"

/* A lock under test. Zeroed but for `way`, it is ready. Its address is that of the lock. */
typedef struct subject {
  union {
    lock2_mutex_t mutex;
    lock2_small_mutex_t small_mutex;
    lock2_recursive_t recursive;
    lock2_rwlock_t rwlock;
  };
  const way_t *way;
  uint64_t entries; /* Atomic: how often `enter` has had the lock. */
  uint64_t guarded; /* Plain: the same, if the way is exclusive. */
} subject_t;

/* Defines a test that gets a fresh `subject`, and lists it once for each way. */
#define WAY_TEST(name)                                  \
  static void name##_on(subject_t *subject);            \
  TEST(name) {                                          \
    subject_t subject = {.way = (const way_t *)*state}; \
    name##_on(&subject);                                \
  }                                                     \
  static void name##_on(subject_t *subject)
#define WAY_CASE(test, way) \
  { .name = #test " (" #way ")", .test_func = (test), .setup_func = arm_watchdog, .initial_state = (void *)&way##_way }
#define EXCLUSIVE_WAY_CASES(test)                                                                        \
  WAY_CASE(test, mutex), WAY_CASE(test, small_mutex), WAY_CASE(test, recursive), WAY_CASE(test, writer), \
      WAY_CASE(test, writer_behind_reader)
#define WAY_CASES(test) EXCLUSIVE_WAY_CASES(test), WAY_CASE(test, reader)

static inline void block(subject_t *subject) { subject->way->block(subject); }
static inline void unblock(subject_t *subject) { subject->way->unblock(subject); }

/* A thread function: locks the subject that it is given, counts an entry and unlocks. */
void enter(void *argument);

/* Starts `count` threads that `enter`, and returns when they sleep with no timer. */
void line_up(subject_t *subject, pthread_t *threads, size_t count);

/* Checks that nothing is left of earlier waits: the lock is free, and it wakes new sleepers. */
void check_as_new(subject_t *subject);

#endif
