#pragma once

#include <lock2/deadline.h>

#include "platform/platform.hpp"

namespace lock2::internal {

// A caller's deadline, checked and reduced to nanoseconds. The default one never passes.
class Deadline {
 public:
  Deadline() = default;
  Deadline(lock2_clock_t clock, const timespec* time);

  [[nodiscard]] bool is_valid() const { return valid_; }
  [[nodiscard]] bool is_set() const { return timeout_.kind != platform::Timeout::Kind::kNever; }
  [[nodiscard]] bool has_passed() const { return is_set() && platform::now(timeout_.kind) >= timeout_.nanos; }
  [[nodiscard]] platform::Timeout timeout() const { return timeout_; }

  // The earlier of the deadline and `nap` from now. With no deadline it reads no clock.
  [[nodiscard]] platform::Timeout or_after(platform::Nanos nap) const;

 private:
  platform::Timeout timeout_;
  bool valid_ = true;
};

// `timeout` as a lock2_waiter_t gets it.
class PublicDeadline {
 public:
  explicit PublicDeadline(platform::Timeout timeout);

  [[nodiscard]] lock2_clock_t clock() const { return clock_; }
  [[nodiscard]] const timespec* time() const { return never_ ? nullptr : &time_; }

 private:
  lock2_clock_t clock_;
  timespec time_;
  bool never_;
};

}  // namespace lock2::internal
