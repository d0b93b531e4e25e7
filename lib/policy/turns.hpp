// Whether waiters compete for a lock or take turns at it.
//
// Threads that do little between sections are faster one at a time, each with the data in its own cache. No threshold
// can tell when that is so, so each lock tries both ways now and then, and keeps the one that gave more releases.
// Only a hot thread, one that keeps coming straight back, waits out a turn. Any other is served at once.
#pragma once

#include "lib/core/word.hpp"
#include "lib/policy/spin.hpp"

namespace lock2::internal {

// Call once for each wait. Returns how long the thread is to leave the holder alone, or 0 if it is to compete.
Nanos turn_to_wait(const Word& word, Nanos now);

// The thread leaves a slow path, with the lock or having released it for a waiter.
inline void note_departure(Nanos now) { this_thread_slot().left_at.set(now); }

// The thread has waited for something other than a lock.
inline void cool_down() { this_thread_slot().heat.set(0); }

}  // namespace lock2::internal
