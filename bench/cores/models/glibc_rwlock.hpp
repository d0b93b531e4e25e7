// A model of glibc 2.36's default rwlock, which prefers readers and never spins.
#pragma once

#include "bench/cores/models/steps.hpp"

namespace lock2::cores::models {

// The lock is in a read phase or a write phase. Readers count themselves in at once, and wait only for a write phase
// to end. One writer at a time is the primary, and gets a write phase when the last reader leaves.
class GlibcRwlock {
 public:
  void lock_shared() {
    load(writer_);
    Word seen = fetch_add(state_, kReader) + kReader;
    if ((seen & kWritePhase) == 0) return;
    while ((seen & (kWritePhase | kPrimary)) == kWritePhase) {
      if (exchange_if(state_, seen, seen ^ kWritePhase)) return announce(0);
    }
    await_phase(0);
  }

  void unlock_shared() {
    load(writer_);
    const auto without_me = [](Word seen) {
      const Word next = seen - kReader;
      return next == kPrimary ? next | kWritePhase : next;
    };
    if ((without_me(update(state_, without_me)) & kWritePhase) != 0) announce(kWritePhase);
  }

  void lock() {
    load(writer_);
    Word seen = become_primary();
    while (seen == kPrimary && !exchange_if(state_, seen, kPrimary | kWritePhase)) {
    }
    if (seen == kPrimary) {
      store(phase_, kWritePhase);
    } else if ((seen & kWritePhase) == 0) {
      await_phase(kWritePhase);
    }
    store(writer_, self() + 1);
  }

  void unlock() {
    load(writer_);
    store(writer_, 0);
    const bool writers_sleep = (swap(primary_, 0) & kSleepers) != 0;
    const Word old = update(state_, [](Word seen) { return seen ^ kPrimary ^ (seen >= kReader ? kWritePhase : 0); });
    if (old >= kReader) announce(0);
    if (writers_sleep) wake_one(primary_);
  }

 private:
  static constexpr Word kWritePhase = 1, kPrimary = 2, kReader = 8;  // In state_.
  static constexpr Word kSleepers = 2;                               // In phase_ and primary_.

  // Sleeps if `word` holds `value`, and says whether it did.
  static bool sleep_if(Word& word, Word value) {
    const Word seen = load(word);
    if ((seen & ~kSleepers) != value || (seen == value && !cas(word, value, value | kSleepers))) return false;
    sleep_on(word, value | kSleepers);
    return true;
  }

  // Returns the state.
  Word become_primary() {
    Word seen = update(state_, [](Word old) { return old | kPrimary; });
    bool slept = false;
    if ((seen & kPrimary) != 0) {
      do {
        for (; (seen & kPrimary) != 0; seen = load(state_)) slept |= sleep_if(primary_, 1);
      } while (!exchange_if(state_, seen, seen | kPrimary));
    }
    store(primary_, slept ? 1 | kSleepers : 1);
    return seen | kPrimary;
  }

  void announce(Word phase) {
    if ((swap(phase_, phase) & kSleepers) != 0) wake_all(phase_);
  }

  // The phase must show in the state, and then in the word that waiters sleep on.
  void await_phase(Word phase) {
    for (bool in_state = false;; in_state = (load(state_) & kWritePhase) == phase) {
      while ((load(phase_) & kWritePhase) != phase) sleep_if(phase_, phase ^ kWritePhase);
      if (in_state) return;
    }
  }

  Word state_, phase_, primary_, writer_;
};

}  // namespace lock2::cores::models
