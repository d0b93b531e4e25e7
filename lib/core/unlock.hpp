// The slow path of every unlock: Go's unlock2. It does all its work on the lock before the release, and never waits.
#pragma once

#include "lib/core/park.hpp"
#include "lib/core/presence.hpp"
#include "lib/policy/plan.hpp"

namespace lock2::internal {

// How many sleepers a release has to wake, so that some waiter is sure to look at the lock again.
inline unsigned sleepers_needed(State seen, Waiters waiters) {
  if (!seen.has(kSleeping)) return 0;
  if (!seen.has(kDeep)) return waiters.awake() == 0 ? 1 : 0;
  // That waiter may stop. For the sake of sleepers with no timer, a second one has to be awake or napping.
  const unsigned watchers = waiters.spinners() + std::max<unsigned>(waiters.waking, waiters.nappers);
  // The one that is woken may be that very napper.
  return (waiters.awake() == 0 ? 1 : 0) + (watchers < 2 ? 1 : 0);
}

// One release. Make it, call some of its wake functions, release the lock, and call finish.
class Release {
 public:
  explicit Release(Word& word) : word_(word), parkings_(load<kAcquire>(parkings_of(&word))) {}

  // For a release that leaves no holder. Returns what the key's low byte is to become.
  std::uint32_t wake_successor(bool is_checkpoint);

  void wake_sleepers(unsigned count);

  // Returns `next` changed to record a wake-up of those that sleep on the flags, which `deliver` then makes. Call
  // wake_deep_readers before the release, because readers with no timer would hang if this thread stopped just after
  // it. If a reader gives up its timer in between, its flags stay set, so that a later release wakes it too.
  State waking_readers(State next);
  void wake_deep_readers();

  // Both of those, for a holder that has let readers in and still holds the lock. Returns as deliver does.
  bool wake_readers();

  // Wakes those chosen so far. Returns whether any slept on the flags.
  bool deliver();

  // It does not touch the lock. `has_readers`: it is of a kind that may have sleepers on its flags.
  void finish(bool has_readers);

 private:
  Word& word_;
  std::uint32_t parkings_;
  Notice notice_;
  std::uint32_t wakeups_ = 0;  // The lock's count, with this one.
  unsigned on_key_ = 0;
  bool on_flags_ = false;
  bool serves_waiter_ = false;
};

// Wakes whoever an unlock may have missed.
void wake_missed(const Word& word, bool has_readers);

// Counts a release by the one holder, and returns whether it is time to look at the clock.
inline bool count_release(Word& word) {
  Pace pace = Pace::of(word);
  ++pace.releases;
  pace.store_in(word);
  return pace.releases % limits::kCheckEvery == 0;
}

// The end of a release that has only a queue of spinners to see to.
void release_to_queue(Word& word, Waiters waiters, std::uint32_t parkings_seen, bool has_readers);

// Releases an exclusive hold. `slow(is_checkpoint)` does so unless the waiters need nothing, which is most of the time
// in a turn. All else is left to tail calls, which keeps that path short and saves a tenth of an increment.
template <class Slow>
void unlock2(Word& word, bool has_readers, Slow slow) {
  const Commons* known = known_commons.get();
  if (LOCK2_UNLIKELY(known == nullptr)) return slow(false);
  const std::uint32_t& parkings = known->parkings[lock2_word_parkings_index(&word)];
  const std::uint32_t parkings_seen = load<kAcquire>(parkings);
  const State seen{kLocked, load<kRelaxed>(word.flags)};
  const bool is_checkpoint = count_release(word);
  if (is_checkpoint || seen.has(kAsked | kReadersSleeping)) return slow(is_checkpoint);
  const Waiters waiters = Waiters::of(word);
  if (sleepers_needed(seen, waiters) != 0 || refills(seen, waiters, word)) return slow(false);
  if (waiters.spinners() > 1) return release_to_queue(word, waiters, parkings_seen, has_readers);
  if (lock2_word_store_free(&word, &parkings, parkings_seen)) wake_missed(word, has_readers);
}

}  // namespace lock2::internal
