// How one waiter is to wait.
//
// Threads that do little between sections are faster one at a time, each with the data in its own cache. So a hot
// thread, one that keeps coming straight back, may be told to wait out the holder's turn. Any other competes at once.
#pragma once

#include "lib/core/word.hpp"
#include "lib/policy/spin.hpp"

namespace lock2::internal {

class Plan {
 public:
  Plan(const Word& word, bool is_thread, Nanos now);

  // How long it leaves the holder alone once it is the first spinner, or 0 if it competes.
  [[nodiscard]] Nanos turn() const { return turn_; }

  // How long it spins without seeing the lock change hands.
  [[nodiscard]] Nanos patience() const;

  // The schedule for its next spin, and how that went.
  [[nodiscard]] lock2_spin_t begin_spin(const Word& word, bool was_woken) const;
  void end_spin(bool won, Nanos elapsed) const;

  // It spins only if fewer than this many do. A hot newcomer has just had its turn, so any sleeper goes before it.
  [[nodiscard]] unsigned most_spinners(bool was_woken, bool others_sleep) const {
    if (was_woken) return Waiters::kTickets - 8;
    return turn_ == 0 ? kMostSpinners : others_sleep ? 0 : 1;
  }

  // Whether it is to sleep ahead of the other sleepers, and whether it then asks for a hand-off.
  [[nodiscard]] bool sleeps_first(const Word& word, bool was_woken) const;
  [[nodiscard]] bool asks_in_sleep() const { return !is_hot_; }

 private:
  Nanos turn_ = 0;
  bool is_thread_;
  bool is_hot_ = false;
  bool spins_ = true;
  bool has_just_woken_ = false;
};

// A spinner has given up on the lock's present holder, so the next need not try.
void note_stall(const Word& word);

// Whether running threads have kept a lock from its sleepers for too long. The jitter keeps that from falling in step
// with the line, and passing over one sleeper every time.
inline bool is_overdue(Nanos turn_length, Nanos now) {
  return turn_length > kLongestTurn + (now >> 4) % 16 * kLongestTurn / 32;
}

// Whether this release is to bring a sleeper into the spinners' queue, although another waiter is awake.
inline bool refills(State seen, Waiters waiters, const Word& word) {
  if (!seen.has(kSleeping)) return false;
  // A newcomer then finds no room, and sleeps. Without this rotation, the slowest of 64 threads gets a tenth of its
  // share.
  if (waiters.spinners() >= 4 && Pace::of(word).releases % (limits::kCheckEvery / 4) == 0) return true;
  // Threads that lock once and leave would otherwise get up one by one. That can double the time of a barrier of 128.
  // It needs idle CPUs, of which spins that pay are a sign.
  ThreadSlot& slot = this_thread_slot();
  return slot.heat.get() == 0 && !SpinCredit(slot.lock_misses).is_spent() && waiters.awake() < Waiters::kMostWaking &&
         waiters.sleepers > 4 * waiters.waking;
}

// The thread leaves a slow path, with the lock or having released it for a waiter.
inline void note_departure(Nanos now) { this_thread_slot().left_at.set(now); }

// The thread has waited for something other than a lock.
inline void cool_down() { this_thread_slot().heat.set(0); }

// The thread has slept on a condition, and is about to take its mutex.
inline void note_wakeup() { this_thread_slot().woke_at.set(platform::spin_clock()); }

}  // namespace lock2::internal
