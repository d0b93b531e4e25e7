// The lines of waiters of one lock or condition.
//
// As in Go, `waitm` points to the newest M, each M points to the next older through `nextwaitm`, and joining is one
// CAS. So a thread that is stopped or cancelled while it waits holds nothing that others need. Whoever holds the
// guard fills in the back pointers, once for each record, which makes every other operation take constant time.
#pragma once

#include "lib/lock_word.hpp"
#include "lib/m.hpp"

namespace lock2::internal {

class WaitList {
 public:
  WaitList(lock2_word_t& word, void** waitm, unsigned lines, void** slots = nullptr)
      : word_(&word), waitm_(waitm), slots_(slots), lines_(lines) {}

  [[nodiscard]] lock2_word_t& word() const { return *word_; }
  [[nodiscard]] std::uint32_t& key() const { return word_->key; }
  [[nodiscard]] std::uint32_t& flags() const { return word_->flags; }
  [[nodiscard]] bool is_empty(unsigned line) const { return load<kAcquire>(waitm_[line]) == nullptr; }

  // kHurry, or 0 for a lock that has no room for it.
  [[nodiscard]] std::uint32_t hurry_flag() const { return lines_ == 1 ? kHurry : 0; }

  // Brings the list into this process's epoch, forgetting the waiters from before a fork. Returns false while
  // another thread is doing that. Everything below needs it to have returned true.
  [[nodiscard]] bool adopt() const { return is_current(load<kAcquire>(flags())) || reset(); }

  void push(unsigned line, M& m) const;

  // Sets `bit`, which one thread holds at a time. Returns false if it is set already.
  [[nodiscard]] bool try_hold(std::uint32_t bit) const;

  [[nodiscard]] bool try_guard() const;
  void guard() const;
  void unguard() const { add<kRelease>(flags(), 0 - kGuard); }

  // Claims the sleeping heads, then lets go of the guard. An unlock that finds the guard taken leaves this to its
  // holder, so a holder that does not own the lock must let go this way.
  void wake_heads_and_unguard(Wakeups& wakeups) const;

  // The rest need the guard.

  [[nodiscard]] M* oldest(unsigned line) const;

  // For a record that has not been removed: false if its push never went through, or the lock was overwritten since.
  [[nodiscard]] bool contains(unsigned line, const M& m) const;

  // Returns the record that becomes the oldest by this, if one does.
  M* remove(unsigned line, M& m) const;

 private:
  [[nodiscard]] bool reset() const;
  [[nodiscard]] M* link(unsigned line) const;

  lock2_word_t* word_;
  void** waitm_;
  void** slots_;  // A rwlock's link to its slot table.
  unsigned lines_;
};

}  // namespace lock2::internal
