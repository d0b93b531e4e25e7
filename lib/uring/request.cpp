// The library's half of uring.h. The caller's ring does each sleep, as a futex wait on the request's `futex` word.
#include "lib/request.hpp"

#include <unistd.h>

#include "lib/mutex/mutex.hpp"
#include "platform/park/futex.hpp"
#include "platform/posix/posix.hpp"

namespace lock2::internal {
namespace {

using RingRequest = Request<lock2_mutex_t>;

// The request may be gone after the store. The kernel uses only the address.
void resume_ring(void* futex) {
  const platform::KeepErrno keep_errno;
  store<kRelease>(*static_cast<std::uint32_t*>(futex), kResumed);
  syscall(platform::kFutexCall, futex, platform::kFutexWake, 1, nullptr, nullptr, 0);
}

// Monotonic times are made relative, so that it does not matter which time namespace the ring reads them in.
void set_timer(lock2_request_t& shared, Timeout timeout) {
  using Kind = Timeout::Kind;
  shared.timer = timeout.kind == Kind::kNever      ? LOCK2_TIMER_NONE
                 : timeout.kind == Kind::kRealtime ? LOCK2_TIMER_WALL_CLOCK
                                                   : LOCK2_TIMER_RELATIVE;
  const Nanos start = timeout.kind == Kind::kMonotonic ? platform::now(Kind::kMonotonic) : 0;
  shared.timer_nanoseconds = std::max<Nanos>(timeout.nanos - start, 0);
}

int step_on_ring(lock2_request_t& shared) {
  const int result = RingRequest::in(shared).step();
  if (result == EINPROGRESS) set_timer(shared, RingRequest::in(shared).timeout());
  return result;
}

}  // namespace
}  // namespace lock2::internal

int lock2_request_start(lock2_request_t* request, lock2_mutex_t* mutex, lock2_clock_t clock, const timespec* deadline) {
  using namespace lock2::internal;
  const Deadline until(clock, deadline);
  const int result = try_without_waiting(mutex->key, until);
  if (result != EINPROGRESS) return result;
  store<kRelaxed>(request->futex, 0);
  RingRequest::start(*request, *mutex, until, resume_ring);
  return step_on_ring(*request);
}

int lock2_request_step(lock2_request_t* request) {
  using namespace lock2::internal;
  RingRequest::in(*request).end_sleep();
  return step_on_ring(*request);
}

// Giving up takes the mutex if it is free. Unlocking it again passes on any wake-up that was meant for this request.
void lock2_request_cancel(lock2_request_t* request) {
  using namespace lock2::internal;
  RingRequest& waiting = RingRequest::in(*request);
  if (waiting.give_up() == 0) unlock(waiting.object());
  resume_ring(&request->futex);
}
