// Sleeping and waking by address. Threads on the futex back end sleep in the kernel's queue, which serves them by
// priority and then age, skips one that is in a signal handler, and is empty after a fork. The others get an M.
#pragma once

#include <climits>

#include "lib/core/m.hpp"

namespace lock2::internal {

using platform::Sleep;
using platform::Timeout;

inline constexpr unsigned kAll = UINT_MAX;

// Wakes up to `count` Ms, and up to `count` threads in the kernel's queue. Returns how many it woke in all. It never
// reads `address`.
unsigned unpark(const void* address, unsigned count);

// The same for the Ms alone.
unsigned unpark_ms(const void* address, unsigned count);

// Sleeps for about `duration`, or less.
void nap(Nanos duration);

// One waiter's sleeps.
class Parking {
 public:
  // `waiter` is null for a thread.
  explicit Parking(const lock2_waiter_t* waiter) : waiter_(waiter) {}
  Parking(const Parking&) = delete;
  Parking& operator=(const Parking&) = delete;

  [[nodiscard]] bool is_thread() const { return waiter_ == nullptr; }
  [[nodiscard]] bool uses_m() const { return !is_thread() || platform::parker() != platform::Parker::kFutex; }

  // Call it before sleep. An M joins the line here, at the front if it has been woken before, or keeps its place.
  void prepare(const std::uint32_t& word);

  // The kernel compares the word with `value`. For an M, the caller does that after prepare.
  Sleep sleep(std::uint32_t value, Timeout timeout);

  // sleep's end, for a waiter that has suspended itself.
  Sleep resumed();

  [[nodiscard]] bool is_in_line() const { return m_ != nullptr; }

  // Whether an M would return from sleep at once.
  [[nodiscard]] bool is_woken() const { return !is_in_line() || m_->is_woken(); }

  // Leaves the line. Returns true if that consumed a wake-up.
  bool leave();

 private:
  bool release_m();

  const lock2_waiter_t* waiter_;
  const std::uint32_t* word_ = nullptr;
  M* m_ = nullptr;
  bool was_woken_ = false;
};

}  // namespace lock2::internal
