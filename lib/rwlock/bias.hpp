// Giving and revoking a rwlock's bias. Nobody waits for a thread that does either, unless it holds the lock.
#pragma once

#include "lib/rwlock/rwlock.hpp"

namespace lock2::internal {

// A lock's `epoch` names the process that last raised kWriterWaits or swept its slots. In any other, neither counts.
bool is_from_this_process(const lock2_rwlock_t& rwlock);
void adopt(lock2_rwlock_t& rwlock);

// Whether the lock's column is known to hold nothing from an earlier process, or an earlier lock at its address.
bool is_swept(const lock2_rwlock_t& rwlock);

// The caller has a counted read hold, and has met another reader or lost races to some.
void note_meeting(lock2_rwlock_t& rwlock, unsigned races_lost);

// Ends any bias, and clears kSlots if the slots are empty. Returns the state; if that has kSlots, a slot was in use.
// With `marks`, each reader that is left will move its hold to the count before it unlocks. With `claims`,
// the step that ends the bias raises kWriterWaits, which would be hard to do once all the readers are at the count.
State drain_slots(lock2_rwlock_t& rwlock, bool marks, bool claims = false);

}  // namespace lock2::internal
