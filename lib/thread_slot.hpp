// Hints and counters for each thread. They are found by hashing the thread's identity, because thread-local storage
// may allocate on first use in a plugin. Threads that collide share a slot, which costs only speed.
#pragma once

#include <lock2/detail/thread.h>

#include <array>
#include <atomic>

#include "lib/limits.hpp"
#include "platform/platform.hpp"

namespace lock2::internal {

using platform::Nanos;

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

struct alignas(128) ThreadSlot {
  Hint<Nanos> left_at;          // When the thread last left a slow path, with a lock or giving one up.
  Hint<Nanos> woke_at;          // When it last woke on a condition.
  Hint<const void*> last_lock;  // That it waited for.
  Hint<unsigned> heat;          // See policy/plan.cpp.
  // A SpinCredit for each way of waiting.
  Hint<unsigned> lock_misses;
  Hint<unsigned> cond_misses;
  Hint<unsigned> yield_misses;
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
