// What each reading thread has in the commons: a row of slots, and notes of the read locks that it holds.
//
// The readers of a biased lock record their holds in slots, after the BRAVO scheme. Each thread has a row, so that it
// writes only to a cache line of its own, and each lock has a column, for writers to scan. Rows are given out in order,
// so only those in use are scanned. Beyond kRows threads they are shared, which costs only speed.
#pragma once

#include <lock2/rwlock.h>

#include <algorithm>

#include "lib/atomic.hpp"
#include "lib/core/commons.hpp"

namespace lock2::internal {

// The locks that one thread has read-locked, so that it may lock them again past a waiting writer. A note too many,
// left when another thread unlocks, only lets it pass a writer. Only that thread uses them.
class alignas(128) ReadNotes {
 public:
  [[nodiscard]] bool has(const void* lock) { return first_ == lock || untracked_ != 0 || find(lock) != nullptr; }

  // `remove` for the commonest case, of one hold at a time. Returns false in any other.
  [[nodiscard]] bool remove_first(const void* lock) {
    if (first_ != lock) return false;
    first_ = nullptr;
    return true;
  }

  void add(const void* lock) {
    if (LOCK2_UNLIKELY(first_ != nullptr)) return add_another(lock);
    first_ = lock;
  }

  LOCK2_NOINLINE void add_another(const void* lock) {
    Note* note = find(lock);
    if (note == nullptr && used_ < notes_.size()) *(note = &notes_[used_++]) = {lock, 0};
    ++(note != nullptr ? note->holds : untracked_);
  }

  // Returns false if there is no such note.
  bool remove(const void* lock) {
    if (remove_first(lock)) return true;
    Note* note = find(lock);
    if (note != nullptr && --note->holds == 0) *note = notes_[--used_];
    return note != nullptr;
  }

  void remove_untracked() { untracked_ -= std::min(untracked_, 1U); }

  // The lock has been seen with no reader.
  void forget(const void* lock) {
    if (first_ == lock) first_ = nullptr;
    if (Note* note = find(lock)) *note = notes_[--used_];
  }

 private:
  struct Note {
    const void* lock;
    std::uint32_t holds;
  };

  Note* find(const void* lock) {
    for (std::uint32_t index = 0; index < used_; ++index) {
      if (notes_[index].lock == lock) return &notes_[index];
    }
    return nullptr;
  }

  const void* first_;  // One hold.
  std::uint32_t used_;
  std::uint32_t untracked_;  // Holds for which there was no room.
  std::array<Note, 7> notes_;
};

// The calling thread's entry, which is found by its identity and passes to a later thread with the same.
class Reader {
 public:
  Reader() : commons_(commons()), index_(spread<Commons::kReaderBits>(lock2_thread_self())) {
    const void* thread = load<kAcquire>(commons_.readers[index_].thread);
    if (LOCK2_UNLIKELY(reinterpret_cast<std::uintptr_t>(thread) != lock2_thread_self())) index_ = find(index_);
  }

  // Null if it has no row yet and `may_add` is false.
  [[nodiscard]] void** slot(const void* lock, bool may_add) const {
    std::uint32_t row = index_ == kNone ? 1 : load<kRelaxed>(commons_.readers[index_].row);
    if (LOCK2_UNLIKELY(row == 0 || index_ == kNone) && may_add) row = add_row();
    return row == 0 ? nullptr : &commons_.rows[row - 1][column_of(lock)];
  }

  // Null if there is no room for them.
  [[nodiscard]] ReadNotes* notes() const {
    void* table = load<kAcquire>(commons_.read_notes);
    if (LOCK2_UNLIKELY(table == nullptr)) table = map_notes();
    return table == nullptr || index_ == kNone ? nullptr : static_cast<ReadNotes*>(table) + index_;
  }

  static std::size_t column_of(const void* lock) {
    return spread<Commons::kColumnBits>(reinterpret_cast<std::uintptr_t>(lock));
  }

 private:
  static constexpr std::size_t kNone = ~std::size_t{0};

  static std::size_t find(std::size_t first);
  static void* map_notes();
  [[nodiscard]] std::uint32_t add_row() const;

  Commons& commons_;
  std::size_t index_;
};

// What Reader finds, for a thread that has used a slot before and has the entry that it hashes to. It makes no call, so
// the paths for a biased lock need no stack frame.
struct KnownReader {
  explicit KnownReader(const void* lock) {
    Commons* known = known_commons.get();
    if (known == nullptr) return;
    const std::uintptr_t self = lock2_thread_self();
    const std::size_t index = spread<Commons::kReaderBits>(self);
    if (reinterpret_cast<std::uintptr_t>(load<kAcquire>(known->readers[index].thread)) != self) return;
    const std::uint32_t row = load<kRelaxed>(known->readers[index].row);
    if (row != 0) slot = &known->rows[row - 1][Reader::column_of(lock)];
    if (void* table = load<kAcquire>(known->read_notes)) notes = static_cast<ReadNotes*>(table) + index;
  }

  // Either may be null.
  void** slot = nullptr;
  ReadNotes* notes = nullptr;
};

inline std::uint32_t rows_in_use() {
  return std::min<std::uint32_t>(load<kSeqCst>(commons().reader_count), Commons::kRows);
}

// A slot holds null, a lock's address, or that address marked. A reader that finds its slot marked has to wake a
// waiter.
inline void* marked(lock2_rwlock_t& rwlock) { return reinterpret_cast<char*>(&rwlock) + 1; }

inline bool names(const void* value, lock2_rwlock_t& rwlock) { return value == &rwlock || value == marked(rwlock); }

// Returns the first slot in the lock's column that names it and for which `stops` is true, or null.
template <class Predicate>
void** find_slot(lock2_rwlock_t& rwlock, Predicate stops) {
  const std::size_t column = Reader::column_of(&rwlock);
  for (std::uint32_t row = 0, rows = rows_in_use(); row < rows; ++row) {
    void*& slot = commons().rows[row][column];
    if (names(load<kSeqCst>(slot), rwlock) && stops(slot)) return &slot;
  }
  return nullptr;
}

}  // namespace lock2::internal
