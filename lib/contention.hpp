// The book-keeping of the slow paths: a thread's heat, the counters and the profiler's hooks.
#pragma once

#include <lock2/hooks.h>

#include <algorithm>

#include "lib/thread_slot.hpp"

namespace lock2::internal {

// One lock call that has to wait.
class Contention {
 public:
  explicit Contention(const void* lock);

  // How long to leave the holder alone: 0 unless this thread is hot.
  [[nodiscard]] Nanos turn() const {
    return heat_ < kHot ? 0 : kShortestTurn << std::min(heat_ - kHot, kTurnDoublings);
  }

  // See kTurnProbe. Only for an empty line, where a turn costs no sleep.
  void try_turn_if_due();

  // The lock turned out to be idle while this thread left it alone.
  void cool() { heat_ -= std::min(heat_, 3U); }

  // Whether this thread has had its turn, and should let a head that is waiting for a CPU have one.
  [[nodiscard]] bool yields() const { return yields_; }

  // Whether this thread has just been woken from a condition, and whether by a broadcast.
  [[nodiscard]] bool just_woken() const { return just_woken_; }
  [[nodiscard]] bool in_herd() const { return in_herd_; }

  // `brief`: it got the lock in its first polls.
  void end(bool acquired, bool brief = false);

 private:
  const void* lock_;
  const lock2_hooks_t* hooks_;
  Nanos began_at_ = platform::spin_clock();
  std::uint64_t token_ = 0;
  unsigned heat_ = 0;
  bool yields_ = false;
  bool just_woken_ = false;
  bool in_herd_ = false;
};

// Tells the hooks that an unlock wakes a waiter or has reserved the lock for one.
void report_contended_release(const void* lock);

// The thread leaves a slow path. After such an unlock, this is how one that has run a whole turn on the fast path
// learns that it is still hot. Otherwise it would take the lock straight back from the waiter whose turn it is.
void note_departure(const void* lock, bool displaced = false);

// The thread has woken the lock's head.
void begin_turn(const void* lock);

bool check_turn(ThreadSlot& slot, bool hurried);

// For each unlock until that head runs. Returns true, once, when this thread's turn is over. It seldom reads the clock.
inline bool ends_turn(const void* lock, bool hurried) {
  ThreadSlot& slot = this_thread_slot();
  if (slot.turn_lock.get() != lock) return false;
  const unsigned unlocks = slot.turn_unlocks.get() + 1;
  slot.turn_unlocks.set(unlocks);
  return unlocks % (unlocks < 64 ? 4 : unlocks < 1024 ? 32 : 256) == 0 && check_turn(slot, hurried);
}

}  // namespace lock2::internal
