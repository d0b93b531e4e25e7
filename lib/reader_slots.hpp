// The table in which the readers of a biased rwlock record their holds, after the BRAVO scheme: a row for each
// thread, so that a reader writes only to a cache line of its own, and a column for each lock, for writers to scan.
#pragma once

#include <lock2/rwlock.h>

#include "lib/atomic.hpp"
#include "lib/thread_slot.hpp"

namespace lock2::internal {

// One lock's column. A slot holds that lock's address, another's, or null.
class ReaderSlots {
 public:
#ifdef LOCK2_ATOMIC_SEAM
  static constexpr unsigned kRowBits = 1;  // A scheduler has to explore every step of a scan.
#else
  static constexpr unsigned kRowBits = 8;
#endif
  static constexpr std::size_t kRows = std::size_t{1} << kRowBits;
  static constexpr unsigned kColumnBits = 3;
  static constexpr std::size_t kTableBytes = (kRows << kColumnBits) * sizeof(void*);

  // The lock must have a table.
  explicit ReaderSlots(lock2_rwlock_t& rwlock) : ReaderSlots(rwlock, negate(load<kAcquire>(rwlock.slots))) {}

  // Gives the lock this copy's table, unless it has one. The lock names its table so that every copy of the library
  // scans the same one. Returns false if there is no memory. The caller holds kRevoker.
  static bool attach(lock2_rwlock_t& rwlock);

  [[nodiscard]] void*& row(std::size_t index) const { return column_[index << kColumnBits]; }
  [[nodiscard]] void*& own() const { return row(spread<kRowBits>(lock2_thread_self())); }

 private:
  ReaderSlots(lock2_rwlock_t& rwlock, void* table)
      : column_(static_cast<void**>(table) + spread<kColumnBits>(reinterpret_cast<std::uintptr_t>(&rwlock))) {}

  // The lock stores the address negated. Its upper half then never reads as 1, which in the same place of a
  // pthread_rwlock_t means process-shared.
  static void* negate(void* address) { return reinterpret_cast<void*>(0 - reinterpret_cast<std::uintptr_t>(address)); }

  void** column_;
};

}  // namespace lock2::internal
