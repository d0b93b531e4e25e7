// The simulated process's memory. It is always at the same address, because the library hashes addresses and a seed
// must replay.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace sim {

inline constexpr unsigned kMaxThreads = 8;
inline constexpr std::size_t kStackBytes = std::size_t{64} * 1024;
inline constexpr std::uintptr_t kStacks = 0x10'0000'0000;

inline void* stack_of(unsigned thread) { return reinterpret_cast<void*>(kStacks + thread * kStackBytes); }

// The thread on whose stack `at` lies, or kMaxThreads.
inline unsigned stack_owner(const void* at) {
  const std::uintptr_t index = (reinterpret_cast<std::uintptr_t>(at) - kStacks) / kStackBytes;
  return index < kMaxThreads ? static_cast<unsigned>(index) : kMaxThreads;
}

// Frees all allocations, and gives the library's globals the values that they had when it was loaded.
void reset_arena();

// Zeroed. `name` stands for it in traces.
void* allocate(std::size_t bytes, std::size_t alignment, const char* name);

// An address as a name and an offset, or any other value in hexadecimal.
std::string describe(std::uint64_t value);

}  // namespace sim
