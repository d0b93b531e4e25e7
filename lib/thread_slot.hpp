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
  kCount,
};

// The rest of them, which a program that has only mutexes does not link.
enum class OtherCounter : std::uint8_t {
  kNotifications,
  kEmptyNotifications,
  kInflations,
  kDeflations,
  kRevocations,
  kCount,
};

template <class Name>
using Counters = std::array<std::atomic<std::uint64_t>, static_cast<std::size_t>(Name::kCount)>;

// A value that any race may spoil.
template <class T>
class Hint {
 public:
  [[nodiscard]] T get() const { return value_.load(std::memory_order_relaxed); }
  void set(T value) { value_.store(value, std::memory_order_relaxed); }

 private:
  std::atomic<T> value_{};
};

struct alignas(64) ThreadSlot {
  // See policy/heat.hpp.
  Hint<std::uint32_t> left_at;
  Hint<std::uint32_t> last_lock;
  Hint<std::uint8_t> heat;

  Hint<std::uint8_t> fan_out;  // See policy/fan_out.hpp.

  // A SpinCredit for each kind of wait.
  Hint<std::uint16_t> lock_credit;
  Hint<std::uint16_t> event_credit;

  Hint<std::uint16_t> timed_out_on;  // See cond.cpp.
  Counters<Counter> counters{};
};

// Fibonacci hashing: addresses a fixed stride apart, as thread stacks and arrays of locks are, spread evenly.
template <unsigned bits>
std::size_t spread(std::uintptr_t address) {
  return static_cast<std::size_t>((address * std::uint64_t{0x9e3779b97f4a7c15}) >> (64 - bits));
}

template <unsigned bits>
std::size_t spread(const void* address) {
  return spread<bits>(reinterpret_cast<std::uintptr_t>(address));
}

// A number of `bits` bits that is random enough for jitter.
template <unsigned bits>
std::uint32_t jitter(Nanos now) {
  return static_cast<std::uint32_t>(spread<bits>(static_cast<std::uintptr_t>(now)));
}

inline constexpr unsigned kThreadSlotBits = 8;
extern std::array<ThreadSlot, std::size_t{1} << kThreadSlotBits> thread_slots;

inline ThreadSlot& this_thread_slot() { return thread_slots[spread<kThreadSlotBits>(lock2_thread_self())]; }

inline void count(Counter counter) {
  this_thread_slot().counters[static_cast<std::size_t>(counter)].fetch_add(1, std::memory_order_relaxed);
}

void count(OtherCounter counter);

}  // namespace lock2::internal
