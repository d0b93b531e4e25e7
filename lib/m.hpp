// The M: the record of one wait, on the waiter's stack. Go has one for each thread; here signal handlers and fibers
// nest waits.
//
// To wake an M, a thread claims it under the list's guard, and posts it later, when it is done with the lock.
// A claimed M does not leave before it has consumed that post, which keeps it alive for the waker.
#pragma once

#include <lock2/waiter.h>

#include "lib/atomic.hpp"
#include "lib/thread_slot.hpp"

namespace lock2::internal {

class M {
 public:
  // `waiter` may be null, for a thread. For `crowd`, see platform::Sema.
  explicit M(const lock2_waiter_t* waiter, const void* crowd = nullptr);
  M(const M&) = delete;
  M& operator=(const M&) = delete;
  ~M();

  // Returns false if a post is on its way already.
  bool claim() { return (change<kAcqRel>(state_, 0, kClaimed) & kClaimed) == 0; }

  // The last that a waker does with the record.
  void post(platform::WakeBatch& batch);

  // Consumes the post and returns true, or returns false at the timeout.
  bool park(platform::Timeout timeout);

  // park in two halves, for a waiter that goes on running in between. It may be resumed only if begin_sleep returned
  // true. end_sleep gets what the sleep returned, and returns what park would.
  bool begin_sleep();
  bool end_sleep(bool resumed);

  // Consumes the post that is owed, if one is. Call it after leaving the list, and before the record dies.
  void settle();

  [[nodiscard]] bool is_posted() const { return (load<kRelaxed>(state_) & kPosted) != 0; }
  [[nodiscard]] bool is_thread() const { return waiter_ == nullptr; }
  [[nodiscard]] bool is_head() const { return load<kAcquire>(head) != 0; }

  // Whether this is a forked child, where the list that the record was on has been forgotten.
  [[nodiscard]] bool is_orphan() const { return epoch_ != platform::fork_epoch(); }

  // The waiter sets these before it joins a list. From then on they belong to whoever holds the guard.
  M* nextwaitm = nullptr;      // The next older record.
  M* newer = nullptr;          // Filled in lazily.
  M* oldest = nullptr;         // Right in the newest record that has it, and null in all newer ones.
  std::uintptr_t line_id = 0;  // The same all along a line, and new each time that one starts. Filled in lazily.
  bool batched = false;        // It may be woken with its like ahead of it, and then races them.
  bool came_along = false;
  std::uint32_t head_flags = 0;  // Flags that stand while this record sleeps at the head.

  std::uint32_t head = 0;    // Atomic. Set when no older record is left.
  Hint<Nanos> due_at;        // When it last ran or was claimed.
  M* next_wakeup = nullptr;  // Belongs to whoever claimed the record.

 private:
  // All in one word, so that a clean-up after a longjmp from any instruction can tell what it is still owed.
  static constexpr std::uint32_t kClaimed = 1;
  static constexpr std::uint32_t kPosted = 2;
  static constexpr std::uint32_t kAsleep = 4;    // The post must also wake the sleeper.
  static constexpr std::uint32_t kOneSleep = 8;  // The count of such wake-ups consumed.

  bool sleep(platform::Timeout timeout);

  std::uint32_t state_ = 0;
  std::uint32_t epoch_ = platform::fork_epoch();
  const lock2_waiter_t* waiter_;
  platform::Sema sema_;
};

// The records that a thread has claimed and has yet to post, in order.
class Wakeups {
 public:
  Wakeups() = default;
  Wakeups(const Wakeups&) = delete;
  Wakeups& operator=(const Wakeups&) = delete;

  // Call with the guard held.
  void claim(M& m);

  // For a record that is claimed already.
  void add(M& m);

  // Call when done with the lock.
  void post();

  [[nodiscard]] bool is_empty() const { return first_ == nullptr; }

 private:
  M* first_ = nullptr;
  M** end_ = &first_;
};

}  // namespace lock2::internal
