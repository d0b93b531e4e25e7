// What a lock knows of one waiter: its entry in the lock's counts of spinners and sleepers.
#pragma once

#include "lib/core/commons.hpp"
#include "lib/core/word.hpp"

namespace lock2::internal {

// Whether the lock's last wake-up found no sleeper. Then any that are still counted have vanished, or are awake.
// Only one caller is told.
inline bool woke_nobody(const Word& word, State seen) {
  std::uint64_t& nobody = bucket_of(&word).nobody;
  const std::uint64_t last = token(&word, seen.wakeups());
  return load<kRelaxed>(nobody) == last && cas<kRelaxed>(nobody, last, 0);
}

// Tells an unlock that is under way, and may have seen other waiters than there are now, to wake somebody.
inline void alert_unlocks(const Word& word) { add<kSeqCst>(parkings_of(&word), 1); }

class Presence {
 public:
  enum class Role : std::uint8_t { kAbsent, kSpinner, kNapper, kSleeper };

  explicit Presence(Word& word) : word_(word) {}

  [[nodiscard]] bool is_absent() const { return role_ == Role::kAbsent; }

  // How many spinners are ahead of it.
  [[nodiscard]] unsigned place() const { return role_ == Role::kSpinner ? Waiters::of(word_).place_of(ticket_) : 0; }

  // Returns false, and changes nothing, if `most` are spinning already.
  bool spin(unsigned most) {
    if (Waiters::of(word_).spinners() >= most) return false;
    become(Role::kSpinner, [this](Waiters& waiters) { ticket_ = waiters.take_ticket(); });
    return true;
  }

  // `before` is the state in which it raised kSleeping. Returns whether another waiter is awake.
  bool sleep(State before, bool naps) {
    const bool first = woke_nobody(word_, before) || !before.has(kSleeping);
    const auto parker = static_cast<std::uint32_t>(platform::parker()) & 7;
    const Waiters waiters = become(naps ? Role::kNapper : Role::kSleeper, [&](Waiters& edited) {
      if (first) edited.forget_sleepers();
      if (edited.sleepers != 0 && edited.parker != parker) {
        lock2_fatal("a lock is used through two copies of the library that park threads in different ways");
      }
      edited.parker = parker & 7;
      edited.add_sleeper(naps);
    });
    return waiters.awake() != 0;
  }

  // Call it after each sleep. If a whole nap has passed with no wake-up for anybody, the waiters that count as awake
  // may have stopped, so they are forgotten.
  void note_return(bool maybe_woken, bool after_whole_nap) {
    maybe_woken_ = maybe_woken;
    if (after_whole_nap && !maybe_woken) {
      edit_fields<Waiters>(word_.waiters, [](Waiters& waiters) { waiters.forget_awake(); });
    }
  }

  void leave() {
    if (!is_absent()) become(Role::kAbsent, [](Waiters& /*waiters*/) {});
  }

 private:
  template <class Edit>
  Waiters become(Role role, Edit enter) {
    const Role old = role_;
    const unsigned old_ticket = ticket_;
    role_ = role;
    return edit_fields<Waiters>(word_.waiters, [&](Waiters& waiters) {
      if (old == Role::kSpinner) waiters.return_ticket(old_ticket);
      if (old >= Role::kNapper) waiters.remove_sleeper(old == Role::kNapper, maybe_woken_);
      enter(waiters);
    });
  }

  Word& word_;
  Role role_ = Role::kAbsent;
  bool maybe_woken_ = false;
  unsigned ticket_ = 0;
};

}  // namespace lock2::internal
