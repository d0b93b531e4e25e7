// Hints and counters for each thread. They are found by hashing the thread's identity, because thread-local storage
// may allocate on first use in a plugin. Threads that collide share a slot, which costs only speed.
#pragma once

#include <lock2/detail/thread.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "lib/tuning.hpp"

namespace lock2::internal {

// In the order of lock2_counters_t.
enum class Counter : std::uint8_t {
  kContendedAttempts,
  kParks,
  kFutileWakeups,
  kSuccessfulSpins,
  kFailedSpins,
  kRescues,
  kNotifications,
  kEmptyNotifications,
  kInflations,
  kDeflations,
  kRevocations,
  kCount,
};

// A value that any race may spoil.
template <class T>
class Hint {
 public:
  [[nodiscard]] T get() const { return value_.load(std::memory_order_relaxed); }
  void set(T value) { value_.store(value, std::memory_order_relaxed); }

 private:
  std::atomic<T> value_{};
};

// Whether one kind of spin has paid lately.
class SpinCredit {
 public:
  [[nodiscard]] bool is_probe() const { return misses_.get() != 0 && misses_.get() % kSpinProbe == 0; }
  [[nodiscard]] bool allows_spin() const { return misses_.get() < kSpinMisses || is_probe(); }
  void allow_one() { misses_.set(std::min(misses_.get(), kSpinMisses - 1)); }
  void record(bool succeeded) { misses_.set(succeeded ? 0 : misses_.get() + 1); }

 private:
  Hint<unsigned> misses_;
};

struct alignas(128) ThreadSlot {
  Hint<const void*> last_lock;  // The lock whose slow path the thread left last,
  Hint<Nanos> left_at;          // and when.
  Hint<bool> was_displaced;     // It left by reserving its exclusive hold for another.
  Hint<unsigned> warm_returns;  // See kTurnProbe.
  Hint<Nanos> trade;            // What its brief waits take on average: mostly cache misses.
  Hint<unsigned> heat;          // See kHotReturn.
  Hint<const void*> turn_lock;  // The lock whose head it woke last,
  Hint<Nanos> turn_since;       // when,
  Hint<unsigned> turn_unlocks;  // and how often it has unlocked it since. See kLongestTurn.
  Hint<bool> turn_was_hot;      // See kHotPeriod.
  Hint<bool> turn_is_over;
  Hint<Nanos> woken_at;      // When it last woke from a sleep on a condition,
  Hint<bool> woken_in_herd;  // and whether with others.
  SpinCredit lock_spins;
  SpinCredit cond_spins;
  std::array<std::atomic<std::uint64_t>, static_cast<std::size_t>(Counter::kCount)> counters{};
};

// Fibonacci hashing: addresses a fixed stride apart, as thread stacks and arrays of locks are, spread evenly.
template <unsigned bits>
std::size_t spread(std::uintptr_t address) {
  return static_cast<std::size_t>((address * std::uint64_t{0x9e3779b97f4a7c15}) >> (64 - bits));
}

inline constexpr unsigned kThreadSlotBits = 8;
extern std::array<ThreadSlot, std::size_t{1} << kThreadSlotBits> thread_slots;

inline ThreadSlot& this_thread_slot() { return thread_slots[spread<kThreadSlotBits>(lock2_thread_self())]; }

inline void count(Counter counter, std::uint64_t amount = 1) {
  this_thread_slot().counters[static_cast<std::size_t>(counter)].fetch_add(amount, std::memory_order_relaxed);
}

}  // namespace lock2::internal
