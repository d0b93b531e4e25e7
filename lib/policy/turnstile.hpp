// Surplus threads sleep at a mutex's turnstile, in order, and one at a time goes on to the lock: the leader. That gives
// hot threads their turns, bounds the number of spinners, and leaves the lock's own queue to cold threads.
//
// It is only a hint. A leader may stop or vanish, so the threads behind it have a long timer.
#pragma once

#include <bit>

#include "lib/atomic.hpp"
#include "platform/platform.hpp"

namespace lock2::internal {

// A mutex's `turnstile` word. It also holds the trial, which decides whether hot threads have to pass it.
struct TurnstileWord {
  enum State : std::uint32_t {
    kVacant,
    kLed,     // There is a leader, and nobody sleeps.
    kQueued,  // There is a leader, and others may sleep.
    kPassed,  // The leader has left, and has woken the next.
  };

  static TurnstileWord in(const std::uint32_t& word) { return std::bit_cast<TurnstileWord>(load<kSeqCst>(word)); }
  [[nodiscard]] std::uint32_t bits() const { return std::bit_cast<std::uint32_t>(*this); }
  bool replace(std::uint32_t& word, TurnstileWord next) const { return cas<kSeqCst>(word, bits(), next.bits()); }

  State state : 2;
  std::uint32_t leader : 3;  // Goes up with each new leader, so that one that was replaced wakes no successor.

  // See trial.cpp.
  std::uint32_t began : 12;
  std::uint32_t period : 8;
  std::uint32_t takes_turns : 1;
  std::uint32_t windows_left : 6;
};

// One waiter's use of a turnstile.
class Turnstile {
 public:
  explicit Turnstile(std::uint32_t& word) : word_(word) {}

  [[nodiscard]] bool is_open() const { return TurnstileWord::in(word_).state == TurnstileWord::kVacant; }
  [[nodiscard]] bool leads() const { return leads_; }

  // Sleeps until this thread is the leader, or all are let through.
  void enter();

  // The same, but it gives up after `time`, and then returns false.
  bool enter_within(platform::Nanos time);

  // Replaces a leader that seems to have stopped.
  void take_over();

  // These do nothing unless the caller leads. The first wakes the next leader, and the second everybody.
  void leave();
  void open();

 private:
  bool try_to_lead(TurnstileWord seen);

  // Changes the state, unless there is a later leader. Returns the state before, or kVacant if there is.
  template <class Change>
  TurnstileWord::State change_state(Change change);

  std::uint32_t& word_;
  unsigned number_ = 0;
  bool leads_ = false;
};

}  // namespace lock2::internal
