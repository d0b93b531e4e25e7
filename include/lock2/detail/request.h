/* A wait that runs a step at a time, and leaves each sleep to its caller. uring.h and async.h are built on it. The
 * functions here are the half of uring.h that lives in the library. Not part of the API. */
#ifndef LOCK2_DETAIL_REQUEST_H
#define LOCK2_DETAIL_REQUEST_H

#include <lock2/mutex.h>

LOCK2_BEGIN_C

enum { LOCK2_TIMER_NONE, LOCK2_TIMER_RELATIVE, LOCK2_TIMER_WALL_CLOCK };

/* After a step that returns EINPROGRESS, sleep while `futex` is 0, until the timer at the latest. */
typedef struct lock2_request {
  uint32_t futex;
  uint32_t timer;
  int64_t timer_nanoseconds;
  LOCK2_ALIGNED(16) unsigned char state[256];
} lock2_request_t;

/* Each returns 0 holding the mutex, EINPROGRESS, or an error that ends the wait. */
LOCK2_API int lock2_request_start(lock2_request_t *request, lock2_mutex_t *mutex, lock2_clock_t clock,
                                  const struct timespec *deadline);
LOCK2_API int lock2_request_step(lock2_request_t *request);

/* Ends a wait that is in progress, and the sleep. No step follows. */
LOCK2_API void lock2_request_cancel(lock2_request_t *request);

LOCK2_END_C

#endif
