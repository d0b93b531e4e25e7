/* Waiting for a mutex from an io_uring event loop. The loop asks for the mutex and carries on; a completion on its own
 * ring tells it to call again, until it holds the mutex. It shares the mutex with threads and fibers.
 *
 * It needs Linux 6.7, and liburing 2.3 or later, which the program links itself. These functions use the ring's
 * submission queue, so call them only where your own code could. They use IOSQE_CQE_SKIP_SUCCESS, after which the
 * kernel refuses IOSQE_IO_DRAIN on that ring. A request does not survive fork. */
#ifndef LOCK2_URING_H
#define LOCK2_URING_H

#include <liburing.h>
#include <lock2/detail/request.h>

LOCK2_BEGIN_C

/* IORING_OP_FUTEX_WAIT, which an older liburing does not name. */
#define LOCK2_URING_FUTEX_WAIT 51

/* Serves one wait at a time. From an EINPROGRESS until its completion has arrived, it must stay where it is. */
typedef struct lock2_uring {
  lock2_request_t request;
  struct __kernel_timespec timer;
  struct io_uring *ring;
  uint64_t user_data;
  lock2_mutex_t *mutex; /* The one waited for, or null. */
  bool completion_due;
} lock2_uring_t;

/* Readies `request` for any number of waits, whose completions will carry `user_data`. It needs no destroy call.
 * Returns 0, or an error that lock2_uring_strerror explains:
 *   ENOSYS   `ring` was zeroed and then not set up, as happens where io_uring is disabled.
 *   ENOTSUP  The kernel has no futex requests.
 *   EINVAL   The ring has only one entry, or is for polled I/O.
 * After an error the lock calls return EBADF. */
LOCK2_HELPER int lock2_uring_init(lock2_uring_t *request, struct io_uring *ring, uint64_t user_data) {
  request->ring = LOCK2_NULL;
  request->user_data = user_data;
  request->mutex = LOCK2_NULL;
  request->completion_due = false;
  if (ring->sq.sqes == LOCK2_NULL) return ENOSYS;
  if (ring->sq.ring_entries < 2 || (ring->flags & IORING_SETUP_IOPOLL) != 0) return EINVAL;
  struct io_uring_probe *probe = io_uring_get_probe_ring(ring);
  const bool supported = probe != LOCK2_NULL && io_uring_opcode_supported(probe, LOCK2_URING_FUTEX_WAIT) != 0;
  io_uring_free_probe(probe);
  if (!supported) return ENOTSUP;
  request->ring = ring;
  return 0;
}

/* What a result of the calls in this header means. */
LOCK2_HELPER const char *lock2_uring_strerror(int error) {
  switch (error) {
    case 0:
      return "success";
    case EINPROGRESS:
      return "the request is waiting for the mutex";
    case ENOSYS:
      return "the ring is not set up: io_uring may be disabled (kernel.io_uring_disabled, seccomp) or missing";
    case ENOTSUP:
      return "this kernel's io_uring has no futex requests, which came in Linux 6.7";
    case EINVAL:
      return "the deadline is invalid, the ring has one entry or polls for I/O, or no completion was due";
    case EBADF:
      return "lock2_uring_init did not succeed on this request";
    case EALREADY:
      return "the request's previous wait is not over";
    case EBUSY:
      return "the submission queue is full, and submitting made no room";
    case ETIMEDOUT:
      return "the deadline passed";
    case ECANCELED:
      return "the request was cancelled";
    default:
      return "the kernel refused the futex request";
  }
}

/* Ends the wait at once, so that the mutex may be freed. The pending completion still comes, and
 * lock2_uring_continue then returns ECANCELED. Does nothing if the request is not waiting. */
LOCK2_HELPER void lock2_uring_cancel(lock2_uring_t *request) {
  if (request->mutex == LOCK2_NULL) return;
  lock2_request_cancel(&request->request);
  request->mutex = LOCK2_NULL;
}

/* Queues a futex wait, and its timer if it has one. Returns false if there is no room. Not part of the API. */
LOCK2_HELPER bool lock2_uring_queue_sleep(lock2_uring_t *request) {
  /* From the kernel's ABI, as older headers lack them. */
  const int private_32_bit_futex = 0x80 | 0x02;
  const uint32_t any_waker = UINT32_MAX;
  const int64_t second = 1000000000;

  struct io_uring *ring = request->ring;
  while (io_uring_sq_space_left(ring) < 2) {
    const int submitted = io_uring_submit(ring);
    /* With SQPOLL, a kernel thread makes the room a moment later, so try again. */
    if (submitted < 0 || (submitted == 0 && (ring->flags & IORING_SETUP_SQPOLL) == 0)) return false;
  }
  struct io_uring_sqe *wait = io_uring_get_sqe(ring);
  io_uring_prep_rw(LOCK2_URING_FUTEX_WAIT, wait, private_32_bit_futex, &request->request.futex, 0, 0);
  wait->addr3 = any_waker;
  io_uring_sqe_set_data64(wait, request->user_data);
  if (request->request.timer == LOCK2_TIMER_NONE) return true;

  io_uring_sqe_set_flags(wait, IOSQE_IO_LINK);
  request->timer.tv_sec = request->request.timer_nanoseconds / second;
  request->timer.tv_nsec = request->request.timer_nanoseconds % second;
  struct io_uring_sqe *timer = io_uring_get_sqe(ring);
  const bool on_wall_clock = request->request.timer == LOCK2_TIMER_WALL_CLOCK;
  io_uring_prep_link_timeout(timer, &request->timer, on_wall_clock ? IORING_TIMEOUT_ABS | IORING_TIMEOUT_REALTIME : 0);
  io_uring_sqe_set_data64(timer, request->user_data);
  /* A linked timeout counts as a success whether it fires or not, so this leaves one completion for the pair. */
  io_uring_sqe_set_flags(timer, IOSQE_CQE_SKIP_SUCCESS);
  return true;
}

/* Records the result of an attempt to lock, and queues a sleep if it is EINPROGRESS. Not part of the API. */
LOCK2_HELPER int lock2_uring_follow(lock2_uring_t *request, lock2_mutex_t *mutex, int result) {
  LOCK2_TSAN_BEFORE_LOCK(mutex, LOCK2_TSAN_TRY);
  LOCK2_TSAN_AFTER_LOCK(mutex, LOCK2_TSAN_TRY, result == 0);
  request->mutex = result == EINPROGRESS ? mutex : LOCK2_NULL;
  if (result != EINPROGRESS) return result;
  request->completion_due = lock2_uring_queue_sleep(request);
  if (request->completion_due) return EINPROGRESS;
  lock2_uring_cancel(request);
  return EBUSY;
}

/* As lock2_uring_lock, with a deadline (see deadline.h). This call may also return EINVAL or ETIMEDOUT, and a later
 * lock2_uring_continue may return ETIMEDOUT. */
LOCK2_HELPER int lock2_uring_lock_until(lock2_uring_t *request, lock2_mutex_t *mutex, lock2_clock_t clock,
                                        const struct timespec *deadline) {
  if (request->ring == LOCK2_NULL) return EBADF;
  if (request->completion_due) return EALREADY;
  const bool was_free = lock2_key_acquire(&mutex->key);
  return lock2_uring_follow(request, mutex,
                            was_free ? 0 : lock2_request_start(&request->request, mutex, clock, deadline));
}

/* Returns 0 holding the mutex, which lock2_mutex_unlock releases. Or returns EINPROGRESS, having queued one or two
 * entries: submit them, and pass their single completion to lock2_uring_continue. If the submission queue is full, it
 * submits what is there. If that fails, it ends the wait and returns EBUSY. Returns EALREADY while the completion of
 * an earlier wait is pending. */
LOCK2_HELPER int lock2_uring_lock(lock2_uring_t *request, lock2_mutex_t *mutex) {
  return lock2_uring_lock_until(request, mutex, LOCK2_CLOCK_MONOTONIC, LOCK2_NULL);
}

/* Call it once for each of the request's completions, with that completion's `res`. Returns as lock2_uring_lock does,
 * or ECANCELED, or the error with which the kernel refused the sleep. All but EINPROGRESS end the wait. */
LOCK2_HELPER int lock2_uring_continue(lock2_uring_t *request, int32_t res) {
  if (!request->completion_due) return EINVAL;
  request->completion_due = false;
  if (request->mutex == LOCK2_NULL) return ECANCELED;
  /* The sleep was woken, was not needed, or was ended by its timer. */
  if (res >= 0 || res == -EAGAIN || res == -ECANCELED || res == -EINTR) {
    return lock2_uring_follow(request, request->mutex, lock2_request_step(&request->request));
  }
  lock2_uring_cancel(request);
  return -res;
}

LOCK2_END_C

#endif
