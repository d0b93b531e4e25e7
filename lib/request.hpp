// Drives a Wait a step at a time, for an event loop or a coroutine, which does each sleep in its own way.
#pragma once

#include <lock2/detail/request.h>

#include <new>

#include "lib/core/lock.hpp"
#include "lib/retry.hpp"

namespace lock2::internal {

// The bit of a request's `futex` that its resume function sets, as its last step on the request.
inline constexpr std::uint32_t kResumed = 1;

template <Gate G>
class Request {
 public:
  // `resume` gets the address of the futex.
  static Request& start(lock2_request_t& shared, G gate, const Deadline& deadline, void (*resume)(void*)) {
    static_assert(sizeof(Request) <= sizeof shared.state && std::is_trivially_destructible_v<Request>);
    static_assert(alignof(Request) <= alignof(lock2_request_t));
    return *new (shared.state) Request(shared, gate, deadline, resume);
  }

  static Request& in(lock2_request_t& shared) { return *std::launder(reinterpret_cast<Request*>(shared.state)); }

  [[nodiscard]] G gate() const { return gate_; }

  // These two return as Wait's do.
  int step() { return wait_.step(); }
  int give_up() { return wait_.give_up(); }

  // For the sleep after a step. With no memory for an M, nobody will wake it.
  [[nodiscard]] bool is_in_line() { return wait_.parking().is_in_line(); }
  [[nodiscard]] Timeout timeout() { return is_in_line() ? wait_.timeout() : Timeout{Timeout::Kind::kRelative, kGrace}; }

  void end_sleep() { wait_.woke(consume(waiter_.context) ? wait_.parking().resumed() : Sleep::kTimedOut); }

 private:
  Request(lock2_request_t& shared, G gate, const Deadline& deadline, void (*resume)(void*))
      : gate_(gate), waiter_{suspend, resume, &shared.futex}, wait_(gate, &waiter_, deadline) {}

  static bool consume(void* futex) {
    const auto clear = [](std::uint32_t seen) { return seen & ~kResumed; };
    return (update<kAcquire>(*static_cast<std::uint32_t*>(futex), clear) & kResumed) != 0;
  }

  // Only a resume that is already on its way is waited for here.
  static bool suspend(void* futex, lock2_clock_t /*clock*/, const timespec* /*deadline*/) {
    retry_until([futex] { return consume(futex); });
    return true;
  }

  G gate_;
  lock2_waiter_t waiter_;
  Wait<G> wait_;
};

}  // namespace lock2::internal
