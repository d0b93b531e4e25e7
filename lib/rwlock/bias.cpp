#include "lib/rwlock/bias.hpp"

#include "lib/policy/bias.hpp"

namespace lock2::internal {
namespace {

// The low bits of `epoch`. It is never 1, which in that place of a pthread_rwlock_t means process-shared.
enum Sweep : std::uint32_t { kUnswept, kSweeping, kSwept };

std::uint32_t epoch_with(Sweep sweep) { return platform::fork_epoch() * 4 + sweep; }

// One thread sweeps, and nobody biases the lock meanwhile.
bool sweep(lock2_rwlock_t& rwlock) {
  adopt(rwlock);
  if (!cas<kAcqRel>(rwlock.epoch, epoch_with(kUnswept), epoch_with(kSweeping))) return is_swept(rwlock);
  find_slot(rwlock, [](void*& slot) {
    store<kRelaxed>(slot, nullptr);
    return false;
  });
  store<kRelease>(rwlock.epoch, epoch_with(kSwept));
  return true;
}

}  // namespace

bool is_from_this_process(const lock2_rwlock_t& rwlock) {
  return load<kAcquire>(rwlock.epoch) / 4 == platform::fork_epoch();
}

void adopt(lock2_rwlock_t& rwlock) {
  const std::uint32_t seen = load<kAcquire>(rwlock.epoch);
  if (seen / 4 == platform::fork_epoch()) return;
  if (seen != 0) {
    edit_fields<Waiters>(rwlock.word.waiters, [](Waiters& waiters) {
      waiters.forget_sleepers();
      waiters.forget_awake();
    });
  }
  const State state =
      State::update(rwlock.word, [seen](State found) { return found.without(seen != 0 ? kWriterWaits : 0); });
  // Slots that are in use have to be drained, which is as good as a sweep.
  cas<kAcqRel>(rwlock.epoch, seen, epoch_with((state.holder() & kSlots) != 0 ? kSwept : kUnswept));
}

bool is_swept(const lock2_rwlock_t& rwlock) { return load<kAcquire>(rwlock.epoch) == epoch_with(kSwept); }

void note_meeting(lock2_rwlock_t& rwlock, unsigned races_lost) {
  BiasHint hint = BiasHint::of(rwlock);
  const bool biases = hint.note_meeting(Pace::of(rwlock.word).releases, rows_in_use(), races_lost);
  hint.store_in(rwlock);
  if (!biases || !sweep(rwlock)) return;
  // The new count of wake-ups fails the CAS of a thread that scanned before this.
  State::update(rwlock.word, [](State seen) {
    const bool has_waiters = seen.has(kSleeping | kReadersSleeping | kWriterWaits);
    return has_waiters || (seen.holder() & kBiased) != 0
               ? seen
               : seen.held_by(seen.holder() | kSlots | kBiased).after_wakeup();
  });
}

State drain_slots(lock2_rwlock_t& rwlock, bool marks, bool claims) {
  for (;;) {
    const State seen = State::of(rwlock.word);
    if ((seen.holder() & kSlots) == 0) return seen;
    adopt(rwlock);
    if ((seen.holder() & kBiased) != 0) {
      seen.replace(rwlock.word, seen.held_by(seen.holder() & ~kBiased).with(claims ? kWriterWaits : 0));
      continue;
    }
    bool in_use = false;
    find_slot(rwlock, [&](void*& slot) {
      in_use = in_use || !marks;
      if (marks && (cas<kSeqCst>(slot, &rwlock, marked(rwlock)) || load<kSeqCst>(slot) == marked(rwlock)))
        in_use = true;
      return !marks;
    });
    if (in_use) return seen;
    const State next = seen.held_by(seen.readers() == 0 ? kFree : seen.holder() & ~kSlots);
    if (seen.replace(rwlock.word, next)) return next;
  }
}

}  // namespace lock2::internal
