/* An io_uring event loop asks for a mutex that another thread holds, and goes on serving its timer meanwhile. */
#define _GNU_SOURCE
#include <lock2/uring.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { TICK, MUTEX };
enum { TICKS_TO_HOLD = 5 };

static lock2_mutex_t mutex;
static pthread_barrier_t meeting;

static void *hold_mutex(void *unused) {
  lock2_mutex_lock(&mutex);
  pthread_barrier_wait(&meeting);
  pthread_barrier_wait(&meeting);
  lock2_mutex_unlock(&mutex);
  return unused;
}

static void queue_tick(struct io_uring *ring) {
  static struct __kernel_timespec period = {.tv_nsec = 10000000};
  struct io_uring_sqe *sqe = io_uring_get_sqe(ring);
  io_uring_prep_timeout(sqe, &period, 0, 0);
  io_uring_sqe_set_data64(sqe, TICK);
}

static int fail(int error) {
  fprintf(stderr, "event_loop: %s\n", lock2_uring_strerror(error));
  return error == ENOSYS || error == ENOTSUP ? 77 : EXIT_FAILURE; /* Test runners take 77 as "skipped". */
}

int main(void) {
  struct io_uring ring;
  if (io_uring_queue_init(8, &ring, 0) != 0) return fail(ENOSYS);
  lock2_uring_t request;
  int result = lock2_uring_init(&request, &ring, MUTEX);
  if (result != 0) return fail(result);

  pthread_t holder;
  pthread_barrier_init(&meeting, NULL, 2);
  pthread_create(&holder, NULL, hold_mutex, NULL);
  pthread_barrier_wait(&meeting);

  int ticks = 0;
  queue_tick(&ring);
  for (result = lock2_uring_lock(&request, &mutex); result == EINPROGRESS;) {
    struct io_uring_cqe *cqe = NULL;
    io_uring_submit_and_wait(&ring, 1);
    if (io_uring_peek_cqe(&ring, &cqe) != 0) continue;
    if (cqe->user_data == MUTEX) {
      result = lock2_uring_continue(&request, cqe->res);
    } else if (++ticks < TICKS_TO_HOLD) {
      queue_tick(&ring);
    } else {
      pthread_barrier_wait(&meeting);
    }
    io_uring_cqe_seen(&ring, cqe);
  }
  if (result != 0) return fail(result);

  printf("the loop served %d ticks while it waited, and now holds the mutex\n", ticks);
  lock2_mutex_unlock(&mutex);
  pthread_join(holder, NULL);
  io_uring_queue_exit(&ring);
  return ticks == TICKS_TO_HOLD ? EXIT_SUCCESS : EXIT_FAILURE;
}
