// The table of read holds, which all rwlocks share. A reader takes its hold by writing the lock's address into its
// thread's row, so readers on different cores write to different cache lines. That entry also tells the thread, when it
// locks again, that it is a reader already.
//
// Rows are in groups, and a lock has a bit for each group that a writer has to scan. A thread whose row is full uses a
// window of the overflow area, which counts as one more group.
#pragma once

#include <array>
#include <bit>
#include <span>

#include "lib/park/commons.hpp"

namespace lock2::internal {

// An entry is 0, or has 51 bits of a lock's address, 11 bits of a hash of its thread, and at most one of these flags.
// Two threads with the same row and the same 11 bits count as one reader.

// The hold has been moved to the lock's count, and the entry is only a note of it.
inline constexpr std::uint64_t kCounted = 1;

// A writer may be waiting for this hold. Its thread releases it through the count, which wakes the writer.
inline constexpr std::uint64_t kMarked = 2;

struct ReaderTable {
  static constexpr std::size_t kGroupLength = std::size_t{limits::kRowsInGroup} * limits::kRowLength;

  // Groups are numbered from 1, which keeps bit 0 of a lock's `swept` clear: see lib/preload/layout.hpp.
  static constexpr unsigned kOverflowGroup = limits::kGroups + 1;
  static_assert(kOverflowGroup < 32);

  std::span<std::uint64_t> group(unsigned number) {
    return number == kOverflowGroup ? std::span(overflow).subspan(0)
                                    : std::span(rows).subspan((number - 1) * kGroupLength, kGroupLength);
  }

  alignas(64) std::array<std::uint64_t, limits::kGroups * kGroupLength> rows;
  alignas(64) std::array<std::uint64_t, limits::kOverflowLength> overflow;
};

// The bits of an entry that name `lock`. Above bit 55, an address has only tags, and locks are over 32 bytes apart.
inline std::uint64_t name_in_table(const void* lock) {
  return std::uint64_t{reinterpret_cast<std::uintptr_t>(lock)} >> 5 << 13;
}

inline bool names(std::uint64_t entry, const void* lock) { return (entry ^ name_in_table(lock)) >> 13 == 0; }

// Calls `stops(entry, value)` for each entry that names `lock` in the `groups`, until it returns true. Returns whether
// it did.
template <class Stops>
bool find_entry(const void* lock, std::uint32_t groups, Stops stops) {
  for (; groups != 0; groups &= groups - 1) {
    ReaderTable* table = commons().readers.get();
    if (table == nullptr) return false;
    for (std::uint64_t& entry : table->group(static_cast<unsigned>(std::countr_zero(groups)))) {
      const std::uint64_t value = load<kSeqCst>(entry);
      if (names(value, lock) && stops(entry, value)) return true;
    }
  }
  return false;
}

// A part of the table that the calling thread uses.
struct Place {
  static Place row_in(ReaderTable& table) {
    const std::size_t row = scaled(thread_hash(), std::size_t{limits::kGroups} * limits::kRowsInGroup);
    return {&table.rows[row * limits::kRowLength], limits::kRowLength, 2U << row / limits::kRowsInGroup};
  }

  // It depends on the lock too, so that one thread can hold many.
  static Place window_in(ReaderTable& table, const void* lock) {
    const std::uint64_t hash = (thread_hash() + spread<32>(lock)) & UINT32_MAX;
    return {&table.overflow[scaled(hash, limits::kOverflowLength - limits::kWindowLength + 1)], limits::kWindowLength,
            1U << ReaderTable::kOverflowGroup};
  }

  // What the calling thread's entry for a hold on `lock` is.
  static std::uint64_t entry_for(const void* lock) { return name_in_table(lock) | (thread_hash() & 0x7ff) << 2; }

  // Changes the first entry that is `from` to `to`, and returns it. Null if there is none.
  [[nodiscard]] std::uint64_t* exchange(std::uint64_t from, std::uint64_t to) const {
    for (std::uint64_t& entry : std::span(first, length)) {
      if (load<kRelaxed>(entry) == from && cas<kSeqCst>(entry, from, to)) return &entry;
    }
    return nullptr;
  }

  std::uint64_t* first;
  std::size_t length;
  std::uint32_t group;  // As a bit.

 private:
  static std::uint64_t thread_hash() { return spread<32>(lock2_thread_self()); }
  static std::size_t scaled(std::uint64_t hash, std::size_t count) {
    return static_cast<std::size_t>(hash * count >> 32);
  }
};

}  // namespace lock2::internal
