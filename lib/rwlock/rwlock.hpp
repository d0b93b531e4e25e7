// The rwlock: the mutex's word and wait loop, with a count of readers in the flags and these bits beside kShared:
//
//   kUpgradable  One of the counted readers may become a writer.
//   kSlots       Readers may also be holding it through slots. Whoever finds the column empty clears this.
//   kBiased      New readers may use slots. Any writer clears this, and then waits like any other waiter.
//
// Read holds are interchangeable: an unlock clears a slot or lowers the count, whoever put the hold there.
#pragma once

#include "lib/core/word.hpp"
#include "lib/deadline.hpp"
#include "lib/rwlock/readers.hpp"

namespace lock2::internal {

inline constexpr std::uint32_t kUpgradable = LOCK2_KEY_UPGRADABLE;
inline constexpr std::uint32_t kSlots = 0x20;
inline constexpr std::uint32_t kBiased = LOCK2_KEY_BIASED;
static_assert(kShared == LOCK2_KEY_SHARED && kWriterWaits == LOCK2_FLAG_WRITER_WAITS &&
              kContended == LOCK2_FLAG_CONTENDED);

// Every user of one rwlock passes the same policy.
enum class Policy : std::uint8_t {
  kFair,  // A new reader waits for a waiting writer, unless it is a reader already. Once it has slept or asked, it
  // waits for one write only.
  kPreferReaders,  // Readers wait only while a writer is inside.
  kPreferWriters,  // Readers wait while any writer waits, until a writer finds none and wakes them.
};

// Gives up the hold in `slot`. Returns false if it has none.
bool release_slot(lock2_rwlock_t& rwlock, void*& slot);

inline bool is_biased(const lock2_rwlock_t& rwlock) { return (load<kAcquire>(rwlock.word.key) & kBiased) != 0; }

// Takes a second read hold for the lock's only reader, which is no meeting of readers.
inline bool try_read_again(lock2_rwlock_t& rwlock) {
  return lock2_rwlock_is_first_reader(&rwlock) &&
         lock2_rwlock_step(&rwlock, LOCK2_STATE(0xff, ~0xffU | kWriterWaits), LOCK2_STATE(kShared, LOCK2_FLAG_READER),
                           LOCK2_STATE(0, LOCK2_FLAG_READER), kAcquire);
}

// These two are for a lock that has been seen biased. `slot` is the caller's, or null.

// Takes a read hold through the slot.
inline bool try_read_biased(lock2_rwlock_t& rwlock, void** slot) {
  if (slot == nullptr || !cas<kSeqCst>(*slot, nullptr, &rwlock)) return false;
  // A writer clears the bias and then scans. So either the scan finds the slot, or this load finds no bias. If the
  // slot is gone by then, another reader has traded its own hold for it.
  return (load<kSeqCst>(rwlock.word.key) & kBiased) != 0 || !release_slot(rwlock, *slot);
}

inline bool try_read_unlock_biased(lock2_rwlock_t& rwlock, void** slot) {
  return slot != nullptr && cas<kSeqCst>(*slot, &rwlock, nullptr);
}

// A null deadline means not to wait, and EBUSY. These return 0 or that, EAGAIN for too many readers, ETIMEDOUT or
// EINVAL. `is_nested`: the caller may hold a read lock already.
int read_lock(lock2_rwlock_t& rwlock, Policy policy, const Deadline* deadline, bool is_nested = false);
int upgradable_lock(lock2_rwlock_t& rwlock, const Deadline* deadline, bool is_nested);
int write_lock(lock2_rwlock_t& rwlock, Policy policy, const Deadline* deadline);
int upgrade(lock2_rwlock_t& rwlock, const Deadline* deadline);

void read_unlock(lock2_rwlock_t& rwlock);
void write_unlock(lock2_rwlock_t& rwlock, Policy policy);

// A write hold becomes a read hold, with `kind` 0 or kUpgradable.
void downgrade(lock2_rwlock_t& rwlock, std::uint32_t kind);

// An upgradable hold becomes a plain read hold.
void drop_upgradable(lock2_rwlock_t& rwlock);

}  // namespace lock2::internal
