// Sleeping and waking by address. Threads on the futex back end sleep in the kernel's queue, which serves them by
// priority and then age, skips one that is in a signal handler, and is empty after a fork. The others get an M.
#pragma once

#include <climits>

#include "lib/deadline.hpp"
#include "lib/park/m.hpp"

namespace lock2::internal {

using platform::Sleep;
using platform::Timeout;

inline constexpr unsigned kAll = UINT_MAX;

// Wakes up to `count` threads and up to `count` fibers, since a thread must never wait behind fibers that only it can
// run. Returns how many it woke in all. It never reads `word`, which the caller has changed by a read-modify-write.
unsigned unpark(const std::uint32_t* word, unsigned count);

// The same after a plain store.
void fence_and_unpark(const std::uint32_t* word, unsigned count);

// Wakes one of the threads that sleep on `word`, and moves the others to the queue of `next`. Ms are all woken. So are
// the threads if `word` no longer holds `value`, or if a sandbox refuses the call.
void requeue(const std::uint32_t* word, std::uint32_t value, const std::uint32_t* next);

// Whether threads may ever have been moved to `next`, and the call that wakes up to `count` of those.
bool is_requeue_target(const std::uint32_t* next);
void unpark_requeued(const std::uint32_t* next, unsigned count);

// Whether a thread may be asleep on `word`, or only just woken.
bool has_threads(const std::uint32_t* word);

// Whether a fiber may be waiting on `word`, even one that has been woken and has yet to run.
bool has_fibers(const std::uint32_t* word);

// Sleeps for about `duration`, or less.
void nap(Nanos duration);

// platform::futexsleep, or the preload's form of it that can be cancelled.
using FutexSleep = Sleep (*)(const std::uint32_t* word, std::uint32_t value, Timeout timeout);

// One waiter's sleeps.
class Parking {
 public:
  // `waiter` is null for a thread.
  explicit Parking(const lock2_waiter_t* waiter) : waiter_(waiter) {}
  Parking(const Parking&) = delete;
  Parking& operator=(const Parking&) = delete;

  [[nodiscard]] bool is_thread() const { return waiter_ == nullptr; }
  [[nodiscard]] bool uses_m() const { return !is_thread() || platform::parker() != platform::Parker::kFutex; }

  // One whole sleep, unless `word` no longer holds `value`.
  Sleep park(const std::uint32_t& word, std::uint32_t value, Timeout timeout);

  // The rest are the steps of that.

  // An M joins the line, at the front if it has been woken before, or keeps its place.
  void join(const std::uint32_t& word);

  // join, which returns false if the sleep is known to be needless.
  bool prepare(const std::uint32_t& word, std::uint32_t value);

  // For a thread in the kernel's queue, this compares the word with `value`.
  Sleep sleep(std::uint32_t value, Timeout timeout, FutexSleep futexsleep = platform::futexsleep);

  // sleep's end, for a waiter that has suspended itself.
  Sleep resumed();

  // Leaves the line. Returns true if that consumed a wake-up.
  bool leave();

  // For a waiter that is woken while another starves. That may be a fiber, which was woken too, but may be slower than
  // a thread every time. So now and then a thread waits a little.
  void let_fibers_catch_up() const;

  [[nodiscard]] bool is_in_line() const { return m_ != nullptr; }

  // Whether an M would return from sleep at once.
  [[nodiscard]] bool is_woken() const { return !is_in_line() || m_->is_woken(); }

 private:
  Sleep sleep_on_semaphore(Timeout timeout);
  bool release_m();

  const lock2_waiter_t* waiter_;
  const std::uint32_t* word_ = nullptr;
  M* m_ = nullptr;
  bool was_woken_ = false;
};

}  // namespace lock2::internal
