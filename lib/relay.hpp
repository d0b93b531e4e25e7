// A broadcast is mostly made with the mutex held, and threads that wake into a held mutex only sleep again. So it may
// wake just one. The first waiter that gets the mutex lets go of it and wakes a few more, and each of those wakes one.
// That also spreads the wake-ups over CPUs, and keeps hundreds of waiters from filling the run queues at once.
// On two cores, a barrier of 32 and a pool of 256 are each about three times as fast for it.
//
// Any of them may stop, so a broadcast does this only if every sleeper has a timer, at whose end it sees the signal.
#pragma once

#include <algorithm>
#include <bit>

#include "lib/atomic.hpp"
#include "lib/core/commons.hpp"
#include "lib/core/park.hpp"
#include "lib/policy/tuning.hpp"

namespace lock2::internal {

// A waiter makes it before it waits. It concerns only the threads in the kernel's queue, and never reads the condition.
class Relay {
 public:
  explicit Relay(const void* cond)
      : cond_(cond), bucket_(bucket_of(cond)), offers_(std::bit_cast<Debt>(load<kRelaxed>(bucket_.relay)).offers) {}

  // A waiter calls these around a sleep that has no nap timer, to turn off relays in its bucket meanwhile. If it
  // vanishes in between, they stay off, which costs only speed.
  void bar() const { add<kSeqCst>(bucket_.relay_bars, 1); }
  void unbar() const { add<kRelaxed>(bucket_.relay_bars, ~0U); }

  // Adds `count` waiters to those that are owed a wake-up. Returns false if the caller has to wake them itself.
  bool offer(std::uint32_t count) {
    if (load<kSeqCst>(bucket_.relay_bars) != 0) return false;
    return edit([&](Debt& debt) {
      if ((debt.sleepers != 0 && debt.cond != tag()) || debt.sleepers + count > kMostSleepers) return false;
      share_ = debt.sleepers == 0 ? 1 : 0;
      debt = {tag(), (debt.sleepers + count - share_) & kMostSleepers, (debt.offers + 1U) & 0x7ff,
              (debt.is_new | share_) & 1};
      return true;
    });
  }

  // A waiter calls it once it has the mutex. Returns whether it has some to wake.
  bool take_share() {
    return edit([&](Debt& debt) {
      if (debt.sleepers == 0 || debt.cond != tag()) return false;
      share_ = debt.is_new != 0 ? limits::kRelayWidth : 1;
      // The kernel wakes the oldest sleeper first, except that real-time threads go ahead. So a waiter that came after
      // the broadcast may take a wake-up that is owed to an earlier one. If this is such a waiter, it wakes everybody.
      // So does the first waiter if its share covers the whole debt, since no later share could then notice the loss.
      if (debt.offers == offers_ || (debt.is_new != 0 && debt.sleepers <= share_)) share_ = kAll;
      debt.sleepers = (debt.sleepers - std::min<unsigned>(debt.sleepers, share_)) & kMostSleepers;
      debt.is_new = 0;
      return true;
    });
  }

  // Call it after either of those has returned true. If too few are asleep, the others have seen the signal.
  void wake_share() const {
    for (unsigned count = share_; count != 0; count = 1) {
      const std::uint64_t seen = load<kSeqCst>(bucket_.relay);
      auto debt = std::bit_cast<Debt>(seen);
      if (platform::futexwakeup(cond_, count) == count || debt.cond != tag() || debt.sleepers == 0) return;
      debt.sleepers = 0;
      if (cas<kSeqCst>(bucket_.relay, seen, std::bit_cast<std::uint64_t>(debt))) return;
    }
  }

 private:
  struct Debt {
    std::uint32_t cond;
    std::uint32_t sleepers : 20;
    std::uint32_t offers : 11;
    std::uint32_t is_new : 1;
  };

  static constexpr std::uint32_t kMostSleepers = 0xfffff;

  [[nodiscard]] std::uint32_t tag() const { return static_cast<std::uint32_t>(token(cond_, 0) >> 16); }

  // Stores what `change` makes of the debt, unless it returns false.
  template <class Change>
  bool edit(Change change) {
    for (;;) {
      const std::uint64_t seen = load<kSeqCst>(bucket_.relay);
      auto debt = std::bit_cast<Debt>(seen);
      if (!change(debt)) return false;
      if (cas<kSeqCst>(bucket_.relay, seen, std::bit_cast<std::uint64_t>(debt))) return true;
    }
  }

  const void* cond_;
  Commons::Bucket& bucket_;
  unsigned offers_;  // When it was made.
  unsigned share_ = 0;
};

}  // namespace lock2::internal
