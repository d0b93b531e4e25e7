/* What the io_uring calls say when the kernel or the caller lets them down. */
#define _GNU_SOURCE
#include <string.h>
#include <unistd.h>

#include "child.h"
#include "own_calls.h"

/* Stands in for a kernel from before 6.7, whose probe ends before the futex requests. */
#include <liburing.h>
static bool kernel_is_old;
static struct io_uring_probe *probe_ring(struct io_uring *ring) {
  struct io_uring_probe *probe = io_uring_get_probe_ring(ring);
  if (probe != NULL && kernel_is_old) probe->last_op = IORING_OP_SENDMSG_ZC;
  return probe;
}
#define io_uring_get_probe_ring probe_ring

#include "loop.h"

/* Makes one system call of this process fail with EPERM, as kernel.io_uring_disabled and container profiles do. */
static void refuse_own_calls(unsigned number) {
  filter_own_calls(number, SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW);
}

static void init_with_io_uring_disabled(void *unused) {
  (void)unused;
  refuse_own_calls(SYS_io_uring_setup);
  loop_t loop = {0};
  CHECK(io_uring_queue_init(8, &loop.ring, 0) < 0);
  CHECK(lock2_uring_init(&loop.request, &loop.ring, 0) == ENOSYS);
  CHECK(lock2_uring_lock(&loop.request, &loop.mutex) == EBADF);
}

TEST(disabled_io_uring_is_named_as_the_cause) {
  assert_true(child_succeeds(fork, init_with_io_uring_disabled, NULL));
  assert_non_null(strstr(lock2_uring_strerror(ENOSYS), "disabled"));
}

TEST(an_old_kernel_is_refused_before_any_contention) {
  loop_t loop;
  open_loop(&loop, 8, 0);
  kernel_is_old = true;
  const int error = lock2_uring_init(&loop.request, &loop.ring, 0);
  kernel_is_old = false;
  assert_int_equal(error, ENOTSUP);
  assert_non_null(strstr(lock2_uring_strerror(error), "Linux 6.7"));
  assert_int_equal(lock2_uring_lock(&loop.request, &loop.mutex), EBADF);
  assert_true(lock2_mutex_trylock(&loop.mutex));
  close_loop(&loop);
}

TEST(a_ring_that_cannot_hold_the_sleep_is_refused) {
  struct io_uring ring;
  lock2_uring_t request;
  assert_int_equal(io_uring_queue_init(1, &ring, 0), 0);
  assert_int_equal(lock2_uring_init(&request, &ring, 0), EINVAL);
  io_uring_queue_exit(&ring);
  assert_int_equal(io_uring_queue_init(8, &ring, IORING_SETUP_IOPOLL), 0);
  assert_int_equal(lock2_uring_init(&request, &ring, 0), EINVAL);
  io_uring_queue_exit(&ring);
}

static void lock_when_submitting_fails(void *unused) {
  (void)unused;
  loop_t loop;
  open_loop(&loop, 2, 0);
  io_uring_prep_nop(io_uring_get_sqe(&loop.ring));
  refuse_own_calls(SYS_io_uring_enter);
  lock2_mutex_lock(&loop.mutex);
  CHECK(lock2_uring_lock(&loop.request, &loop.mutex) == EBUSY);
  CHECK(!has_queued_waits(&loop.mutex));
  lock2_mutex_unlock(&loop.mutex);
  CHECK(lock2_uring_lock(&loop.request, &loop.mutex) == 0);
}

TEST(a_queue_that_stays_full_leaves_nothing_in_line) {
  assert_true(child_succeeds(fork, lock_when_submitting_fails, NULL));
}

TEST(a_sleep_that_the_kernel_refuses_ends_the_wait) {
  loop_t loop;
  open_loop(&loop, 8, 0);
  wait_behind_caller(&loop);
  (void)next_completion(&loop.ring);
  assert_int_equal(lock2_uring_continue(&loop.request, -ENOMEM), ENOMEM);
  assert_false(has_queued_waits(&loop.mutex));
  close_loop(&loop);
}

TEST(calls_out_of_turn_are_refused_and_spoil_nothing) {
  loop_t loop;
  open_loop(&loop, 8, 0);
  assert_int_equal(lock2_uring_continue(&loop.request, 0), EINVAL);
  lock2_mutex_lock(&loop.mutex);
  const struct timespec invalid = {.tv_nsec = -1};
  assert_int_equal(lock2_uring_lock_until(&loop.request, &loop.mutex, LOCK2_CLOCK_MONOTONIC, &invalid), EINVAL);
  assert_int_equal(lock2_uring_lock(&loop.request, &loop.mutex), EINPROGRESS);
  assert_int_equal(lock2_uring_lock(&loop.request, &loop.mutex), EALREADY);
  lock2_uring_cancel(&loop.request);
  assert_int_equal(lock2_uring_lock(&loop.request, &loop.mutex), EALREADY);
  assert_int_equal(continue_once(&loop), ECANCELED);
  assert_int_equal(lock2_uring_lock(&loop.request, &loop.mutex), EINPROGRESS);
  lock2_mutex_unlock(&loop.mutex);
  assert_int_equal(continue_once(&loop), 0);
  close_loop(&loop);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(disabled_io_uring_is_named_as_the_cause),       CASE(an_old_kernel_is_refused_before_any_contention),
      CASE(a_ring_that_cannot_hold_the_sleep_is_refused),  CASE(a_queue_that_stays_full_leaves_nothing_in_line),
      CASE(a_sleep_that_the_kernel_refuses_ends_the_wait), CASE(calls_out_of_turn_are_refused_and_spoil_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
