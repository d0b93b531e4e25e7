// Drives a LockWait or a SemaphoreWait a step at a time, for an event loop or a coroutine, which does each sleep in its
// own way.
#pragma once

#include <lock2/detail/request.h>

#include <new>

#include "lib/events.hpp"
#include "lib/mutex/lock2.hpp"
#include "lib/retry.hpp"
#include "lib/semaphore.hpp"

namespace lock2::internal {

// The bit of a request's `futex` that its resume function sets, as its last step on the request.
inline constexpr std::uint32_t kResumed = 1;

inline LockWait wait_for(lock2_mutex_t& mutex, const lock2_waiter_t* waiter, const Deadline& deadline) {
  return {mutex.key, &mutex.hints, waiter, deadline};
}

inline SemaphoreWait wait_for(lock2_semaphore_t& semaphore, const lock2_waiter_t* waiter, const Deadline& deadline) {
  return {semaphore, waiter, deadline};
}

// `Object` is a lock2_mutex_t or a lock2_semaphore_t.
template <class Object>
class Request {
 public:
  // `resume` gets the address of the futex.
  static Request& start(lock2_request_t& shared, Object& object, const Deadline& deadline, void (*resume)(void*)) {
    static_assert(sizeof(Request) <= sizeof shared.state && std::is_trivially_destructible_v<Request>);
    static_assert(alignof(Request) <= alignof(lock2_request_t));
    return *new (shared.state) Request(shared, object, deadline, resume);
  }

  static Request& in(lock2_request_t& shared) { return *std::launder(reinterpret_cast<Request*>(shared.state)); }

  [[nodiscard]] Object& object() const { return object_; }

  // These two return as LockWait's do.
  int step() { return noted(wait_.step()); }
  int give_up() { return noted(wait_.give_up()); }

  // For the sleep after a step. With no memory for an M, nobody will wake it.
  [[nodiscard]] Timeout timeout() {
    return wait_.parking().is_in_line() ? wait_.timeout() : Timeout{Timeout::Kind::kRelative, kGrace};
  }

  void end_sleep() { wait_.woke(consume(waiter_.context) ? wait_.parking().resumed() : Sleep::kTimedOut); }

 private:
  static constexpr WaitKind kKind = std::is_same_v<Object, lock2_mutex_t> ? WaitKind::kLock : WaitKind::kSemaphore;

  Request(lock2_request_t& shared, Object& object, const Deadline& deadline, void (*resume)(void*))
      : object_(object),
        waiter_{suspend, resume, &shared.futex},
        event_(&object, kKind),
        wait_(wait_for(object, &waiter_, deadline)) {}

  int noted(int result) {
    result == EINPROGRESS ? count(Counter::kParks) : event_.end(/*acquired=*/result == 0);
    return result;
  }

  static bool consume(void* futex) {
    const auto clear = [](std::uint32_t seen) { return seen & ~kResumed; };
    return (update<kAcquire>(*static_cast<std::uint32_t*>(futex), clear) & kResumed) != 0;
  }

  // Only a resume that is already on its way is waited for here.
  static bool suspend(void* futex, lock2_clock_t /*clock*/, const timespec* /*deadline*/) {
    retry_until([futex] { return consume(futex); });
    return true;
  }

  Object& object_;
  lock2_waiter_t waiter_;
  WaitEvent event_;
  decltype(wait_for(object_, nullptr, {})) wait_;
};

}  // namespace lock2::internal
