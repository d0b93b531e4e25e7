// Taking and giving up read holds, with no waiting. A hold is an entry in the table, or is in the lock's count.
#pragma once

#include "lib/rwlock/rwlock.hpp"

namespace lock2::internal {

// Returns 0, EBUSY if the lock bars new readers, or EAGAIN.
int try_new_hold(lock2_rwlock_t& rwlock);

// The same past a writer that waits for readers. It fails only if a writer is inside, or no reader has been since.
int try_hold_past_writer(lock2_rwlock_t& rwlock);

// The same for the mutex's holder, whom nothing bars.
int add_hold(lock2_rwlock_t& rwlock);

// Whether the calling thread has a hold. It is wrongly true for a thread whose hold another has undone, and for every
// thread while some hold is untracked. To be wrongly false would deadlock a nested read.
bool is_reader(lock2_rwlock_t& rwlock);

// Whether any thread has one, given the lock's `readers`.
bool has_reader(const lock2_rwlock_t& rwlock, Readers seen);

// For the mutex's holder. Sees to it that one hold in the table has kMarked, and returns false if there is none.
bool mark_a_hold(lock2_rwlock_t& rwlock);

// Has a writer that waits for readers look at the lock again.
void wake_writer(lock2_rwlock_t& rwlock);

}  // namespace lock2::internal
