/* Threads that wait on one condition, for the tests that do something to them meanwhile. */
#ifndef LOCK2_TESTS_GATHERING_H
#define LOCK2_TESTS_GATHERING_H

#include "suite.h"

typedef struct gathering {
  lock2_mutex_t mutex;
  lock2_cond_t cond;
  uint32_t arrived;
  uint32_t woken;
  uint32_t last_woken; /* Its place in the order of arrival. */
} gathering_t;

/* A thread function. It waits once and tests no condition, so a wake-up too many shows. */
static inline void attend(void *argument) {
  gathering_t *gathering = argument;
  lock2_mutex_lock(&gathering->mutex);
  const uint32_t place = gathering->arrived++;
  lock2_cond_wait(&gathering->cond, &gathering->mutex);
  gathering->woken++;
  gathering->last_woken = place;
  lock2_mutex_unlock(&gathering->mutex);
}

static inline uint32_t read_under(lock2_mutex_t *mutex, const uint32_t *value) {
  lock2_mutex_lock(mutex);
  const uint32_t seen = *value;
  lock2_mutex_unlock(mutex);
  return seen;
}

/* Starts a thread whose function calls `attend`, and returns once it has let go of the mutex in its wait. */
static inline pthread_t start_attending(gathering_t *gathering, thread_function_t *function) {
  const uint32_t arrived = read_under(&gathering->mutex, &gathering->arrived);
  const pthread_t thread = start_thread(function, gathering);
  AWAIT(read_under(&gathering->mutex, &gathering->arrived) != arrived);
  return thread;
}

/* Each is asleep before the next comes, so that a signal wakes one of them only. */
static inline void gather(gathering_t *gathering, pthread_t *threads, size_t count) {
  for (size_t index = 0; index < count; index++) {
    threads[index] = start_attending(gathering, attend);
    await_others_asleep();
  }
}

#endif
