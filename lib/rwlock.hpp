// The rwlock: the mutex's waiting algorithm in front of a key that also counts readers.
//
// Readers that keep meeting each other bias the lock, and then hold it through the slot table instead of the count.
// Read holds are interchangeable: an unlock clears a slot or lowers the count, whoever put the hold there. A writer
// revokes the bias by moving each slot's hold into the count, so it never waits on the table.
#pragma once

#include <lock2/rwlock.h>

#include "lib/deadline.hpp"
#include "lib/lock_word.hpp"
#include "lib/reader_slots.hpp"

namespace lock2::internal {

// Every locker of one rwlock passes the same policy.
enum class Policy : std::uint8_t {
  kFair,           // One line for all. Readers do not join those inside once its head is a writer.
  kPreferReaders,  // Readers have a line of their own, and wait only while a writer is inside.
  kPreferWriters,  // Readers have a line of their own, and wait also while a writer waits.
};

// The flags that keep a newly come reader from joining those inside.
constexpr std::uint32_t reader_barriers(Policy policy) {
  return policy == Policy::kPreferReaders ? 0 : kWriterWaits | kSpinnerWants;
}

// Takes a read hold through the table, if the lock is biased.
inline bool try_read_biased(lock2_rwlock_t& rwlock, Policy policy) {
  if ((load<kAcquire>(rwlock.word.key) & kBiased) == 0) return false;
  void*& slot = ReaderSlots(rwlock).own();
  if (!cas<kSeqCst>(slot, nullptr, &rwlock)) return false;
  // A revoker sets its flag, scans, clears the bias and clears its flag. So in this order, either the scan finds the
  // slot, or one of these loads finds the revocation.
  if ((load<kSeqCst>(rwlock.word.flags) & (kRevoker | reader_barriers(policy))) == 0 &&
      (load<kSeqCst>(rwlock.word.key) & kBiased) != 0) {
    return true;
  }
  // If the slot is gone, it was counted as a hold or traded for one.
  return !cas<kAcqRel>(slot, &rwlock, nullptr);
}

inline bool try_read_unlock_biased(lock2_rwlock_t& rwlock) {
  return (load<kAcquire>(rwlock.word.key) & kBiased) != 0 && cas<kAcqRel>(ReaderSlots(rwlock).own(), &rwlock, nullptr);
}

// These return 0 or an errno value: EBUSY, EAGAIN for too many readers, ETIMEDOUT or EINVAL.
int try_read_lock(lock2_rwlock_t& rwlock, Policy policy);
int read_lock(lock2_rwlock_t& rwlock, Policy policy, const Deadline& deadline);
int try_write_lock(lock2_rwlock_t& rwlock);
int write_lock(lock2_rwlock_t& rwlock, Policy policy, const Deadline& deadline);

}  // namespace lock2::internal
