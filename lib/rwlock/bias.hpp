// Giving and revoking a rwlock's bias. Nobody waits for a thread that does either, unless it holds the lock.
#pragma once

#include "lib/rwlock/rwlock.hpp"

namespace lock2::internal {

// A lock's `epoch` names the process that last raised kWriterWaits or swept its slots. In any other, neither counts.
bool is_from_this_process(const lock2_rwlock_t& rwlock);
void adopt(lock2_rwlock_t& rwlock);

// Whether the lock's column is known to hold nothing from an earlier process, or an earlier lock at its address.
bool is_swept(const lock2_rwlock_t& rwlock);

// The caller has a counted read hold, and has met another reader.
void note_meeting(lock2_rwlock_t& rwlock, bool raced);

// Ends any bias, and clears kSlots if the slots are empty. Returns the state; if that has kSlots, a slot was in use.
// With `marks`, each reader that is left will move its hold to the count before it unlocks.
State drain_slots(lock2_rwlock_t& rwlock, bool marks);

}  // namespace lock2::internal
