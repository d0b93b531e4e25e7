// Tells apart the locks that have lived at one address.
#pragma once

#include "tools/record/check_layout.hpp"

namespace lock2::record {

// `spare` is a word inside the lock that is zero in a new one: std::mutex calls neither init nor destroy, so nothing
// else shows that it is new. It is null for glibc's kinds and for linked locks, which need start_generation.
std::uint32_t generation_of(CheckRecording& recording, const void* lock, std::uint32_t* spare);

// The lock at this address is a new one.
void start_generation(const void* lock);

}  // namespace lock2::record
