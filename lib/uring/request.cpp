// Drives a Place from an event loop: Wait::wait_in_line, cut open at its sleep. It never spins for a release or asks
// for one before it is starving, since the loop has other work and may be slow to come back.
#include <lock2/detail/request.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <new>

#include "lib/contention.hpp"
#include "lib/mutex.hpp"
#include "lib/place.hpp"
#include "platform/posix/posix.hpp"

namespace lock2::internal {
namespace {

class Request {
 public:
  Request(lock2_request_t& shared, lock2_mutex_t& mutex, const Deadline& deadline)
      : shared_(shared), deadline_(deadline), contention_(&mutex), place_(MutexGate(mutex), &waiter_, /*hot=*/false) {}

  static Request& in(lock2_request_t& shared) { return *std::launder(reinterpret_cast<Request*>(shared.state)); }

  int start() {
    store<kRelaxed>(shared_.futex, 0);
    place_.join();
    return try_then_sleep(/*woken=*/false);
  }

  int step() {
    const bool woken = end_sleep();
    if (!woken && place_.try_after_nap()) return end(0);
    return try_then_sleep(woken);
  }

  void cancel() {
    end_sleep();
    place_.leave();
    resume(&shared_.futex);
    end(ECANCELED);
  }

 private:
  int try_then_sleep(bool woken) {
    for (;; woken = true) {
      if (place_.check_in() && (place_.try_acquire() || arm_and_try())) return end(0);
      if (deadline_.has_passed()) {
        if (place_.try_acquire(Rank::kAboveAll)) return end(0);
        place_.leave();
        return end(ETIMEDOUT);
      }
      if (woken) count(Counter::kFutileWakeups);
      if (place_.m().begin_sleep()) break;
    }
    set_timer(place_.next_nap(deadline_));
    return EINPROGRESS;
  }

  bool arm_and_try() {
    place_.arm();
    const auto try_acquire = [this] { return place_.try_acquire(); };
    return try_acquire() || poll_for(allowed_spin(usable_schedule(), kBriefPoll), try_acquire);
  }

  bool end_sleep() { return place_.m().end_sleep(consume(shared_.futex)); }

  // Monotonic times are made relative, so that it does not matter which time namespace the ring reads them in.
  void set_timer(platform::Timeout timeout) {
    using Kind = platform::Timeout::Kind;
    shared_.timer = timeout.kind == Kind::kNever      ? LOCK2_TIMER_NONE
                    : timeout.kind == Kind::kRealtime ? LOCK2_TIMER_WALL_CLOCK
                                                      : LOCK2_TIMER_RELATIVE;
    const Nanos start = timeout.kind == Kind::kMonotonic ? platform::now(Kind::kMonotonic) : 0;
    shared_.timer_nanoseconds = std::max<Nanos>(timeout.nanos - start, 0);
  }

  int end(int result) {
    contention_.end(result == 0);
    this->~Request();
    return result;
  }

  static bool consume(std::uint32_t& futex) { return cas<kAcquire>(futex, 1, 0); }

  // The M calls this only for a post that is already on its way, and with no deadline.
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
  lock2_waiter_t waiter_{suspend, resume, &shared_.futex};
  Deadline deadline_;
  Contention contention_;
  Place<MutexGate> place_;
};

static_assert(sizeof(Request) <= sizeof(lock2_request_t::state) && alignof(Request) <= alignof(lock2_request_t));

}  // namespace
}  // namespace lock2::internal

int lock2_request_start(lock2_request_t* request, lock2_mutex_t* mutex, lock2_clock_t clock, const timespec* deadline) {
  using namespace lock2::internal;
  const Deadline until(clock, deadline);
  const MutexGate gate(*mutex);
  if (!until.is_valid()) return gate.try_take(Rank::kAboveAll) ? 0 : EINVAL;
  if (until.has_passed()) return gate.try_take(Rank::kAboveAll) ? 0 : ETIMEDOUT;
  if (gate.try_take(Rank::kNewcomer)) return 0;
  retry_until([&] { return gate.list().adopt(); });
  return (new (request->state) Request(*request, *mutex, until))->start();
}

int lock2_request_step(lock2_request_t* request) { return lock2::internal::Request::in(*request).step(); }

void lock2_request_cancel(lock2_request_t* request) { lock2::internal::Request::in(*request).cancel(); }
