// Tells apart the locks that have lived at one address.
#pragma once

#include "tools/record/check_layout.hpp"

namespace lock2::record {

std::uint32_t generation_of_slow(CheckRecording& recording, const void* lock, std::uint32_t* spare);

// `spare` is a word inside the lock that is zero in a new one: std::mutex calls neither init nor destroy, so nothing
// else shows that it is new. It is null for glibc's kinds and for linked locks, which need start_generation.
inline std::uint32_t generation_of(CheckRecording& recording, const void* lock, std::uint32_t* spare) {
  const std::uint32_t known = spare != nullptr ? std::atomic_ref(*spare).load(std::memory_order_relaxed) : 0;
  return known != 0 ? known : generation_of_slow(recording, lock, spare);
}

// The lock at this address is a new one.
void start_generation(const void* lock);

}  // namespace lock2::record
