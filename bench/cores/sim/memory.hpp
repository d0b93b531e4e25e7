// Cache lines, and what it takes to move them between cores.
#pragma once

#include "bench/cores/sim/events.hpp"

namespace lock2::cores::sim {

enum class Access : std::uint8_t {
  kLoad,
  kStore,
  kAtomic,         // A read-modify-write, or a store with a fence.
  kDependentLoad,  // These two overlap with nothing.
  kDependentStore,
};

inline std::uint64_t line_transfers;

void start_memory();

// Returns at the moment that the access takes effect. The caller makes it before it calls the simulator again.
void access(const void* at, Access kind);

// Ends what the processor could overlap with the instructions that follow.
inline void drain() {
  current->store_stall = 0;
  current->scan_length = 0;
}

}  // namespace lock2::cores::sim
