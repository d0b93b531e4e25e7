// The algorithm of Swift's Synchronization.Mutex on Linux. It runs unchanged on the real machine.
#pragma once

#include "bench/cores/models/steps.hpp"

namespace lock2::cores::models {

// glibc's three states, behind a spin that looks at the lock so seldom that it hardly slows the holder.
class SwiftMutex {
 public:
  bool try_lock() { return cas(state_, kFree, kHeld); }

  void lock() {
    if (!try_lock()) lock_slow();
  }

  void unlock() {
    if (swap(state_, kFree) == kContended) wake_one(state_);
  }

 private:
  enum : Word { kFree, kHeld, kContended };
  static constexpr Word kLooks = 20, kFewestPauses = 64, kLongQueue = 4;

  [[gnu::noinline]] void lock_slow() {
    const bool long_queue = load(state_) == kContended && load(sleepers_) >= kLongQueue;
    if ((!long_queue && spin()) || swap(state_, kContended) == kFree) return;
    fetch_add(sleepers_, 1);
    do {
      sleep_on(state_, kContended);
    } while (swap(state_, kContended) != kFree);
    fetch_add(sleepers_, -1U);
  }

  // Returns true with the lock. It gives up as soon as the lock shows a sleeper.
  bool spin() {
    const Word pauses = kFewestPauses + static_cast<Word>(platform::spin_clock()) % kFewestPauses;
    for (Word look = 0; look < kLooks; ++look, procyield(pauses)) {
      const Word seen = load(state_);
      if (seen == kContended) break;
      if (seen == kFree && try_lock()) return true;
    }
    return false;
  }

  Word state_ = kFree;
  Word sleepers_ = 0;
};

}  // namespace lock2::cores::models
