// What a lock knows of one waiter: its entry in the lock's counts of spinners and sleepers.
#pragma once

#include <utility>

#include "lib/core/commons.hpp"
#include "lib/core/local_spin.hpp"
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
  // The first sleeper naps on the flags, ahead of those on the key.
  enum class Role : std::uint8_t { kAbsent, kSpinner, kDeepSleeper, kNapper, kFirstSleeper };

  explicit Presence(Word& word) : word_(word) {}

  // How many spinners are ahead of it, and whether any is behind it.
  [[nodiscard]] std::pair<unsigned, bool> place() const {
    if (role_ != Role::kSpinner) return {0, false};
    const Waiters waiters = Waiters::of(word_);
    return {waiters.place_of(ticket_), waiters.spinners() > waiters.place_of(ticket_) + 1};
  }

  [[nodiscard]] unsigned ticket() const { return ticket_; }

  [[nodiscard]] bool may_sleep_first() const {
    return role_ == Role::kFirstSleeper || Waiters::of(word_).first_sleeps == 0;
  }

  // Returns false, and changes nothing, if `most` are spinning already.
  bool spin(unsigned most) {
    if (Waiters::of(word_).spinners() >= most) return false;
    become(Role::kSpinner, [this](Waiters& waiters) { ticket_ = waiters.take_ticket(); });
    return true;
  }

  // `before` is the state in which it raised kSleeping. Returns whether another waiter is awake.
  bool sleep(State before, Role role) {
    const bool is_alone = woke_nobody(word_, before) || !before.has(kSleeping);
    counted_in_ = become(role, [&](Waiters& edited) {
      if (is_alone) edited.forget_sleepers();
      if (role == Role::kFirstSleeper) edited.first_sleeps = 1;
      edited.add_sleeper(/*naps=*/role != Role::kDeepSleeper);
    });
    return counted_in_.awake() != 0;
  }

  // Call it after a nap that ran its full time. If no wake-up came or the spinners' queue did not move, the waiters
  // that count as awake may have stopped, so it resets their counts. It also resets `first_sleeps`, which is safe
  // because every release wakes the flags.
  void note_whole_nap(bool sleepers_moved) {
    edit_fields<Waiters>(word_.waiters, [&](Waiters& waiters) {
      if (!sleepers_moved || waiters.serving == counted_in_.serving) waiters.forget_awake();
      waiters.first_sleeps = 0;
    });
  }

  void leave() {
    if (role_ != Role::kAbsent) become(Role::kAbsent, [](Waiters& /*waiters*/) {});
  }

 private:
  template <class Edit>
  Waiters become(Role role, Edit enter) {
    const Role old = std::exchange(role_, role);
    const unsigned old_ticket = ticket_;
    const auto after = edit_fields<Waiters>(word_.waiters, [&](Waiters& waiters) {
      if (old == Role::kSpinner) waiters.return_ticket(old_ticket);
      if (old >= Role::kDeepSleeper)
        waiters.remove_sleeper(/*napped=*/old != Role::kDeepSleeper, counted_in_.generation);
      if (old == Role::kFirstSleeper) waiters.first_sleeps = 0;
      enter(waiters);
    });
    // The common release notifies only a queue of two or more, and none may be coming.
    if (old == Role::kSpinner && after.spinners() != 0 && (after.spinners() == 1 || !State::of(word_).is_held())) {
      Notice(word_, after).send();
    }
    return after;
  }

  Word& word_;
  Role role_ = Role::kAbsent;
  unsigned ticket_ = 0;
  Waiters counted_in_{};  // When it went to sleep.
};

}  // namespace lock2::internal
