/* An event loop with one request and one mutex, for the io_uring tests. */
#ifndef LOCK2_TESTS_LOOP_H
#define LOCK2_TESTS_LOOP_H

#include <lock2/uring.h>
#include <stdio.h>
#include <stdlib.h>

#include "internals.h"
#include "line.h"
#include "suite.h"

#define REQUEST_TAG UINT64_C(0x1234567890abcdef)

typedef struct loop {
  struct io_uring ring;
  lock2_uring_t request;
  lock2_mutex_t mutex;
} loop_t;

typedef struct completion {
  uint64_t user_data;
  int32_t res;
} completion_t;

/* Ends the program as skipped where the kernel cannot run it. */
static inline void open_loop(loop_t *loop, unsigned entries, unsigned flags) {
  *loop = (loop_t){0};
  (void)io_uring_queue_init(entries, &loop->ring, flags);
  const int error = lock2_uring_init(&loop->request, &loop->ring, REQUEST_TAG);
  if (error == ENOSYS || error == ENOTSUP) {
    printf("skipped: %s\n", lock2_uring_strerror(error));
    exit(77);
  }
  CHECK(error == 0);
}

/* Submits what is queued, and takes the next completion. */
static inline completion_t next_completion(struct io_uring *ring) {
  struct io_uring_cqe *cqe = NULL;
  CHECK(io_uring_submit(ring) >= 0);
  CHECK(io_uring_wait_cqe(ring, &cqe) == 0);
  const completion_t copy = {.user_data = cqe->user_data, .res = cqe->res};
  io_uring_cqe_seen(ring, cqe);
  return copy;
}

static inline int continue_once(loop_t *loop) {
  const completion_t cqe = next_completion(&loop->ring);
  CHECK(cqe.user_data == REQUEST_TAG);
  return lock2_uring_continue(&loop->request, cqe.res);
}

static inline int finish(loop_t *loop, int result) {
  while (result == EINPROGRESS) result = continue_once(loop);
  return result;
}

/* Has the request wait for the loop's mutex, which the caller then holds. */
static inline void wait_behind_caller(loop_t *loop) {
  lock2_mutex_lock(&loop->mutex);
  CHECK(lock2_uring_lock(&loop->request, &loop->mutex) == EINPROGRESS);
}

/* Checks that no completion is left over, not even a timer's. */
static inline void close_loop(loop_t *loop) {
  struct io_uring_cqe *cqe = NULL;
  struct __kernel_timespec limit = {.tv_nsec = 10 * MILLISECOND};
  CHECK(io_uring_submit(&loop->ring) >= 0);
  CHECK(io_uring_wait_cqe_timeout(&loop->ring, &cqe, &limit) == -ETIME);
  io_uring_queue_exit(&loop->ring);
}

#endif
