// Drives a Wait from an event loop, which does each of its sleeps on the request's futex.
#include <lock2/detail/request.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <new>

#include "lib/core/lock.hpp"
#include "lib/mutex.hpp"
#include "lib/retry.hpp"
#include "platform/posix/posix.hpp"

namespace lock2::internal {
namespace {

class Request {
 public:
  Request(lock2_request_t& shared, lock2_mutex_t& mutex, const Deadline& deadline)
      : shared_(shared), mutex_(mutex), wait_(MutexGate(mutex), &waiter_, deadline) {
    store<kRelaxed>(shared_.futex, 0);
  }

  static Request& in(lock2_request_t& shared) { return *std::launder(reinterpret_cast<Request*>(shared.state)); }

  int step() {
    const int result = wait_.step();
    if (result != EINPROGRESS) return result;
    // With no memory for an M, nobody will wake it.
    set_timer(wait_.parking().is_in_line() ? wait_.timeout() : Timeout{Timeout::Kind::kRelative, kGrace});
    return EINPROGRESS;
  }

  void end_sleep() { wait_.woke(consume(shared_.futex) ? wait_.parking().resumed() : Sleep::kTimedOut); }

  // Unlocking passes on a wake-up that was meant for this request.
  void cancel() {
    if (wait_.give_up() == 0) unlock(mutex_);
    resume(&shared_.futex);
  }

 private:
  // Monotonic times are made relative, so that it does not matter which time namespace the ring reads them in.
  void set_timer(Timeout timeout) {
    using Kind = Timeout::Kind;
    shared_.timer = timeout.kind == Kind::kNever      ? LOCK2_TIMER_NONE
                    : timeout.kind == Kind::kRealtime ? LOCK2_TIMER_WALL_CLOCK
                                                      : LOCK2_TIMER_RELATIVE;
    const Nanos start = timeout.kind == Kind::kMonotonic ? platform::now(Kind::kMonotonic) : 0;
    shared_.timer_nanoseconds = std::max<Nanos>(timeout.nanos - start, 0);
  }

  static bool consume(std::uint32_t& futex) { return cas<kAcquire>(futex, 1, 0); }

  // Only a resume that is already on its way is waited for here.
  static bool suspend(void* futex, lock2_clock_t /*clock*/, const timespec* /*deadline*/) {
    retry_until([&] { return consume(*static_cast<std::uint32_t*>(futex)); });
    return true;
  }

  // The request may be gone after the store. The kernel uses only the address.
  static void resume(void* futex) {
    constexpr int kFutexWakePrivate = 128 | 1;
    const platform::KeepErrno keep_errno;
    store<kRelease>(*static_cast<std::uint32_t*>(futex), 1);
    syscall(SYS_futex, futex, kFutexWakePrivate, 1, nullptr, nullptr, 0);
  }

  lock2_request_t& shared_;
  lock2_mutex_t& mutex_;
  lock2_waiter_t waiter_{suspend, resume, &shared_.futex};
  Wait<MutexGate> wait_;
};

static_assert(sizeof(Request) <= sizeof(lock2_request_t::state) && alignof(Request) <= alignof(lock2_request_t) &&
              std::is_trivially_destructible_v<Request>);

}  // namespace
}  // namespace lock2::internal

int lock2_request_start(lock2_request_t* request, lock2_mutex_t* mutex, lock2_clock_t clock, const timespec* deadline) {
  using namespace lock2::internal;
  const Deadline until(clock, deadline);
  MutexGate gate(*mutex);
  const int result = try_without_waiting(gate, until);
  return result != EINPROGRESS ? result : (new (request->state) Request(*request, *mutex, until))->step();
}

int lock2_request_step(lock2_request_t* request) {
  lock2::internal::Request::in(*request).end_sleep();
  return lock2::internal::Request::in(*request).step();
}

void lock2_request_cancel(lock2_request_t* request) { lock2::internal::Request::in(*request).cancel(); }
