#pragma once

#include <cstdint>

#include "tools/record/profile_layout.hpp"

namespace lock2::record {

// Returns a token for end_wait.
std::uint64_t begin_wait(const void* object, WaitKind kind);
void end_wait(const void* object, std::uint64_t token, bool acquired);

// Blames the caller for the waiting at `object` since the last release. `kind` is kLock or kFutex.
void blame_release(const void* object, WaitKind kind);

// Whether the calling thread's latest wait is still open. Any sleep or yield is then a part of it.
bool is_in_wait();

// Counts the calling thread's open waits as ending now, because it is about to jump or to end. If one goes on after
// all, as a fiber's does, the rest is counted as a wait of its own.
void end_waits_of_this_thread();

}  // namespace lock2::record
