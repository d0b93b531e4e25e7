// The ways to give up a hold on a rwlock, or a part of one.
#include "lib/core/unlock.hpp"

#include "lib/policy/bias.hpp"
#include "lib/rwlock/bias.hpp"

namespace lock2::internal {
namespace {

// Lowers the count. Returns false if the state has changed.
bool release_counted(lock2_rwlock_t& rwlock, State seen) {
  Word& word = rwlock.word;
  const std::uint32_t holds_left = seen.readers() - 1;
  const bool has_upgrader = (seen.holder() & kUpgradable) != 0;
  // The last counted reader checks the slots first. If any are in use and a waiter sleeps, it marks them, so that their
  // readers move their holds to the count and the last of those wakes the waiter.
  if (holds_left == (has_upgrader ? 1 : 0) && (seen.holder() & (kSlots | kBiased)) == kSlots &&
      drain_slots(rwlock, /*marks=*/seen.has(kSleeping | kReadersSleeping)) != seen) {
    return false;
  }
  const bool is_last = holds_left == (has_upgrader ? 1 : 0) && (seen.holder() & kSlots) == 0;
  if (!is_last || (has_upgrader && !seen.has(kReadersSleeping))) {
    return seen.replace(word, seen.with_readers(holds_left));
  }

  Release release(word);
  const std::uint32_t holder = has_upgrader ? seen.holder() : release.wake_successor(/*is_checkpoint=*/false);
  // Readers that sleep behind a waiting writer are left asleep. Those with no timer are woken all the same, because
  // that writer may have stopped.
  release.wake_deep_readers();
  const State now = State::of(word);
  const bool wakes = has_upgrader || !now.has(kWriterWaits) || now.has(kReadersDeep);
  const State next =
      (wakes ? release.waking_readers(now) : now).held_by(holder).with_readers(holds_left).without(kAsked);
  // Every release has to change the key.
  const bool released = now.readers() == seen.readers() && now.holder() == seen.holder() &&
                        now.replace(word, has_upgrader ? next.after_wakeup() : next);
  release.finish(/*has_readers=*/true);
  return released;
}

// A reader whose slot is marked moves its hold to the count, where its release can wake the waiters.
bool release_marked(lock2_rwlock_t& rwlock, void*& slot) {
  // The new count of wake-ups fails the CAS of a last reader that has relied on this slot.
  const State before = State::update(rwlock.word, [](State seen) {
    return (seen.holder() & kSlots) != 0 ? seen.with_readers(seen.readers() + 1).after_wakeup() : seen;
  });
  const bool cleared = cas<kSeqCst>(slot, marked(rwlock), nullptr);
  if ((before.holder() & kSlots) != 0) read_unlock(rwlock);
  return cleared;
}

LOCK2_NOINLINE void release_write_hold(lock2_rwlock_t& rwlock, Policy policy, bool is_checkpoint) {
  Word& word = rwlock.word;
  Release release(word);
  const bool writer_waits = Waiters::of(word).has_writer();
  std::uint32_t holder = release.wake_successor(is_checkpoint);

  const bool bars_readers = policy == Policy::kPreferWriters && writer_waits;
  if (bars_readers) adopt(rwlock);
  // A writer could win every race for a hand-off, so it is for the readers if any are really there.
  if (holder == kHandedOff && !bars_readers && release.wake_readers()) holder = kForFlags;

  BiasHint hint = BiasHint::of(rwlock);
  if ((holder == kFree || !writer_waits) && !bars_readers && is_swept(rwlock) && hint.restores())
    holder = kShared | kSlots | kBiased;
  hint.store_in(rwlock);
  const auto released = [&](State seen) {
    if (!bars_readers || seen.has(kReadersDeep)) seen = release.waking_readers(seen);
    if ((holder & kBiased) == 0) return seen.held_by(holder).without(kAsked).with(bars_readers ? kWriterWaits : 0);
    return seen.held_by(seen.has(kDeep) ? kFree : holder).without(kAsked).after_wakeup();
  };
  release.wake_deep_readers();
  State::update(word, released);
  release.finish(/*has_readers=*/true);
}

}  // namespace

bool release_slot(lock2_rwlock_t& rwlock, void*& slot) {
  for (void* value = nullptr; names(value = load<kSeqCst>(slot), rwlock);) {
    if (value == &rwlock ? cas<kSeqCst>(slot, value, nullptr) : release_marked(rwlock, slot)) return true;
  }
  return false;
}

// A lock with no reader is left alone.
void read_unlock(lock2_rwlock_t& rwlock) {
  for (;;) {
    const State seen = State::of(rwlock.word);
    void** own = (seen.holder() & kSlots) != 0 ? Reader().slot(&rwlock, /*may_add=*/false) : nullptr;
    if (own != nullptr && release_slot(rwlock, *own)) return;
    // The upgradable hold stays in the count.
    if (seen.readers() > ((seen.holder() & kUpgradable) != 0 ? 1 : 0)) {
      if (release_counted(rwlock, seen)) return;
    } else if ((seen.holder() & kSlots) == 0) {
      return;
    } else {
      // Another thread took the hold. With no bias the slots only empty, so a scan cannot miss it.
      drain_slots(rwlock, /*marks=*/false);
      if (find_slot(rwlock, [&](void*& slot) { return release_slot(rwlock, slot); }) != nullptr) return;
    }
  }
}

void write_unlock(lock2_rwlock_t& rwlock, Policy policy) {
  if (lock2_word_holder(&rwlock.word) != kLocked) return;
  const auto slow = [&](bool is_checkpoint) { release_write_hold(rwlock, policy, is_checkpoint); };
  if (policy == Policy::kPreferWriters || BiasHint::of(rwlock).restores_left != 0) {
    slow(count_release(rwlock.word));
  } else {
    unlock2(rwlock.word, /*has_readers=*/true, slow);
  }
}

void downgrade(lock2_rwlock_t& rwlock, std::uint32_t kind) {
  Release release(rwlock.word);
  count_release(rwlock.word);
  State::update(rwlock.word, [kind](State seen) { return seen.held_by(kShared | kind).with_readers(1); });
  // A writer that sleeps behind the write hold has yet to bar new readers.
  if (State::of(rwlock.word).has(kSleeping)) release.wake_sleepers(1);
  release.wake_readers();
}

void drop_upgradable(lock2_rwlock_t& rwlock) {
  Release release(rwlock.word);
  State::update(rwlock.word, [](State seen) { return seen.held_by(seen.holder() & ~kUpgradable); });
  release.wake_readers();
}

}  // namespace lock2::internal
