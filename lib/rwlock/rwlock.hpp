// The rwlock. Writers and upgraders queue on a mutex, so they inherit its fairness, and only its holder deals with
// readers. Holding that mutex also bars new readers, so that one store ends a write.
//
// A reader writes an entry in the table of read holds, and then reads the mutex's key. A writer takes the mutex, and
// then scans the table. So at least one of the two sees the other. A writer that has to sleep does so on a count of
// holds in the lock, and is woken when that falls to 0. If it is 0 already, the writer marks one entry, whose reader
// then leaves through the count. A writer never counts a hold itself: that takes two steps, and a jump or a fork
// between them would leak the hold.
//
// The fields of a lock2_rwlock_t:
//
//   writers    The mutex. The upper bits of its key are below.
//   readers    See Readers.
//   writes     Blocked readers sleep on this count. It rises with each write, and whenever they are woken.
//   swept      The groups of rows that are known to hold no entry from an earlier lock at this address.
//   drainer    The fork epoch of the last process whose threads took the mutex, with kIsWaiting or kIsInside.
//   untracked  How many of the counted holds have no note in the table, for lack of room.
#pragma once

#include <lock2/rwlock.h>

#include <bit>
#include <cerrno>

#include "lib/deadline.hpp"
#include "lib/mutex/key.hpp"
#include "lib/rwlock/readers.hpp"

namespace lock2::internal {

// Readers may come in although the mutex is held.
inline constexpr std::uint32_t kOpen = 0x100;

// The mutex's holder has the upgradable lock. That comes with kOpen, except during an upgrade.
inline constexpr std::uint32_t kUpgradable = 0x200;

// A reader may be asleep. Whoever clears this raises `writes`, and then wakes them all.
inline constexpr std::uint32_t kReadersAsleep = 0x400;

// A writer that does not have the mutex is to go before new readers. Under Policy::kPreferWriters it has been woken,
// and otherwise it has given way to a reader that wants the upgradable lock. It may have left, so they have a timer.
inline constexpr std::uint32_t kWriterIsNext = 0x800;

// A reader raises this before it opens `readers`. Without it there is no reader, and a writer need not close them.
inline constexpr std::uint32_t kWasRead = 0x1000;

// The rest of the key is a hint: see Admission.

inline bool bars_readers(Key key) { return (key.bits & (kHeld | kOpen)) == kHeld || key.has(kWriterIsNext); }

// A write's end admits the readers that slept through it. It leaves kOpen set, and the next writer lets them come
// before it clears that. They hold nothing until they have come, so one that has stopped costs only kGrace.
struct Admission {
  static constexpr unsigned kTickBits = 14;
  static constexpr std::uint32_t kMostSleepers = 0x1ff;

  static Admission in(Key key) { return {key.bits >> 13 & kMostSleepers, key.bits >> 22}; }
  [[nodiscard]] Key stored_in(Key key) const { return {(key.bits & 0x1fff) | sleepers << 13 | moved_at << 22}; }

  static std::uint32_t ticks(Nanos time) { return static_cast<std::uint32_t>(time >> kTickBits) & 0x3ff; }

  std::uint32_t sleepers;  // The readers that are asleep or just woken, up to kMostSleepers.
  std::uint32_t moved_at;  // When they were woken, or one last came.
};

// The value of a lock's `readers`.
struct Readers {
  // A writer is inside, or was the last to be. There is no reader, and `groups` holds that write's number instead.
  static constexpr std::uint32_t kClosed = 0x01;
  static constexpr std::uint32_t kWriterAsleep = 0x02;  // On `counted`. Whoever clears this wakes it.
  static constexpr std::uint32_t kGiveWay = 0x04;       // A reader wants the mutex from the writer that waits for it.
  // A thread has undone another's hold. Until the count is 0, new holds go to the count, and notes may be stale.
  static constexpr std::uint32_t kHandedOver = 0x08;
  // The count has not risen since the last holder began to remove the stale notes.
  static constexpr std::uint32_t kAlone = 0x10;
  static constexpr std::uint32_t kOne = 0x100;

  static const std::uint32_t* counted_in(lock2_rwlock_t& rwlock) {
    return static_cast<std::uint32_t*>(static_cast<void*>(&rwlock.readers));
  }
  static Readers of(const lock2_rwlock_t& rwlock) { return std::bit_cast<Readers>(load<kSeqCst>(rwlock.readers)); }

  bool replace(lock2_rwlock_t& rwlock, Readers next) const {
    return cas<kSeqCst>(rwlock.readers, std::bit_cast<std::uint64_t>(*this), std::bit_cast<std::uint64_t>(next));
  }

  // Replaces the value with `change` of it, and returns the old one.
  template <class Change>
  static Readers update(lock2_rwlock_t& rwlock, Change change) {
    for (;;) {
      const Readers seen = of(rwlock);
      const Readers next = change(seen);
      if (next == seen || seen.replace(rwlock, next)) return seen;
    }
  }

  [[nodiscard]] bool has(std::uint32_t any) const { return (counted & any) != 0; }
  [[nodiscard]] std::uint32_t count() const { return counted / kOne; }
  [[nodiscard]] std::uint32_t groups_in_use() const { return has(kClosed) ? 0 : groups; }
  [[nodiscard]] bool accepts(std::uint32_t group) const { return !has(kClosed | kHandedOver) && (groups & group) != 0; }

  [[nodiscard]] Readers with(std::uint32_t raised) const { return {counted | raised, groups}; }
  [[nodiscard]] Readers without(std::uint32_t lowered) const { return {counted & ~lowered, groups}; }
  [[nodiscard]] Readers plus_one() const { return {(counted & ~kAlone) + kOne, groups}; }
  [[nodiscard]] Readers minus_one() const { return {counted - kOne, groups}; }
  [[nodiscard]] Readers opened_to(std::uint32_t group) const { return {counted & ~kClosed, groups_in_use() | group}; }

  bool operator==(const Readers&) const = default;

  std::uint32_t counted;  // The flags, below a count of the holds that the table does not have, or has only notes of.
  std::uint32_t groups;   // The groups of rows that readers have used since the last write.
};

// Every user of one rwlock passes the same policy. It says which readers may pass a writer that waits for readers.
enum class Policy : std::uint8_t {
  kFair,           // Those that are readers already.
  kPreferReaders,  // Any, while there is a reader.
  kPreferWriters,  // None, and a write's end lets a waiting writer go before them.
};

// In `drainer`: the mutex's holder has the write lock, or waits for readers.
inline constexpr std::uint32_t kIsInside = platform::kMaxEpoch + 1;
inline constexpr std::uint32_t kIsWaiting = 2 * kIsInside;

inline bool has_writer(std::uint32_t drainer) { return (drainer & (kIsWaiting | kIsInside)) != 0; }

inline constexpr Deadline kNoDeadline;

// A waiter spins for this many sections: the slowest of the readers', a write, and the same for a writer that is ahead.
// Readers that slept would be woken one by one, and make the next wait long too.
inline constexpr unsigned kSectionsToSpinFor = 4;

// `error`, from a try, as a call whose deadline is invalid or has passed returns it.
inline int as_deadline_error(int error, const Deadline& deadline) {
  return error != EBUSY ? error : deadline.is_valid() ? ETIMEDOUT : EINVAL;
}

// A null deadline means not to wait, and EBUSY. These return 0 or that, EAGAIN for too many readers, ETIMEDOUT or
// EINVAL.
int read_lock(lock2_rwlock_t& rwlock, Policy policy, const Deadline* deadline);
int write_lock(lock2_rwlock_t& rwlock, Policy policy, const Deadline* deadline);
int upgradable_lock(lock2_rwlock_t& rwlock, const Deadline* deadline);
int upgrade(lock2_rwlock_t& rwlock, const Deadline* deadline);

// Returns false, and leaves the lock alone, if it has no reader.
bool read_unlock(lock2_rwlock_t& rwlock);

// Releases the mutex, for a writer or an upgrader.
void write_unlock(lock2_rwlock_t& rwlock, Policy policy);

// For the mutex's holder. The first makes a write or an upgrade the upgradable lock, and the second makes that a read.
void become_upgradable(lock2_rwlock_t& rwlock);
void become_reader(lock2_rwlock_t& rwlock);

// In a forked child, backs off for a thread of the parent that had the mutex, but neither the write lock nor the
// upgradable lock. It comes before every attempt on the mutex, and before a reader sleeps.
void adopt(lock2_rwlock_t& rwlock, Policy policy, std::uint32_t drainer);
inline void forget_parents_writer(lock2_rwlock_t& rwlock, Policy policy) {
  const std::uint32_t drainer = load<kAcquire>(rwlock.drainer);
  if (LOCK2_UNLIKELY((drainer & platform::kMaxEpoch) != platform::fork_epoch())) adopt(rwlock, policy, drainer);
}

// The commonest cases of read_lock and read_unlock, which use the thread's row.

// For a thread that has just made `entry`. Returns false, having undone that, if the lock takes no new entry.
bool confirm_or_undo(lock2_rwlock_t& rwlock, std::uint64_t& entry, std::uint32_t group);

// The key is read first. A writer that was inside before then has left its mark in `readers`, and a later one scans.
inline bool is_confirmed(lock2_rwlock_t& rwlock, std::uint32_t group) {
  return !bars_readers(Key::in(rwlock.writers.key)) && Readers::of(rwlock).accepts(group);
}

inline ReaderTable* known_reader_table() {
  Commons* known = known_commons.get();
  return known != nullptr ? known->readers.get() : nullptr;
}

inline bool try_read_fast(lock2_rwlock_t& rwlock) {
  ReaderTable* table = known_reader_table();
  if (table == nullptr) return false;
  const Place row = Place::row_in(*table);
  if ((load<kAcquire>(rwlock.swept) & row.group) == 0 || bars_readers({load<kRelaxed>(rwlock.writers.key)}))
    return false;
  std::uint64_t* entry = row.exchange(0, Place::entry_for(&rwlock));
  return entry != nullptr &&
         (LOCK2_LIKELY(is_confirmed(rwlock, row.group)) || confirm_or_undo(rwlock, *entry, row.group));
}

inline bool try_read_unlock_fast(lock2_rwlock_t& rwlock) {
  ReaderTable* table = known_reader_table();
  if (table == nullptr) return false;
  const Place row = Place::row_in(*table);
  return (load<kRelaxed>(rwlock.swept) & row.group) != 0 && row.exchange(Place::entry_for(&rwlock), 0) != nullptr;
}

}  // namespace lock2::internal
