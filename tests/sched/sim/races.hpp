// Happens-before by the C++ rules, from the orders that the source states: vector clocks for threads and for atomic
// words, and for each byte the accesses that a later one could race with.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "sim/arena.hpp"

namespace sim::races {

struct Clock {
  void join(const Clock& other) {
    for (unsigned thread = 0; thread < kMaxThreads; ++thread) of[thread] = std::max(of[thread], other.of[thread]);
  }

  std::array<std::uint32_t, kMaxThreads> of{};
};

enum Kind : std::uint8_t { kRead = 0, kWrite = 1, kAtomic = 2 };

void reset();

// Fails the run on a race, on freed memory, or on the stack of a thread that is not in a call.
void access(unsigned thread, const void* at, std::size_t bytes, unsigned kind);
void free(unsigned thread, const void* at, std::size_t bytes);

[[nodiscard]] bool is_freed(const void* at);

void begin_call(unsigned thread);
void end_call(unsigned thread);

// A fork has left the thread behind, and its stack with it.
void vanish(unsigned thread);

// All that `from` has done happens before what `to` does next.
void order(unsigned from, unsigned to);

// What a write with `memory_order` carries to those who acquire it.
Clock release(unsigned thread, int memory_order);

// A write reaches memory. A read-modify-write continues the release sequence, and a store starts a new one.
void publish(const void* at, unsigned size, const Clock& carried, bool continues);
void acquire(unsigned thread, const void* at, unsigned size, int memory_order);

}  // namespace sim::races
