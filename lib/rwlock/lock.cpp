// The ways to take a rwlock, as gates for the wait loop.
#include "lib/core/lock.hpp"

#include <utility>

#include "lib/core/unlock.hpp"
#include "lib/rwlock/bias.hpp"

static_assert(sizeof(lock2_rwlock_t) <= 32);

namespace lock2::internal {
namespace {

class RwlockGate {
 public:
  static constexpr bool kHasFirstSleeper = false;

  RwlockGate(lock2_rwlock_t& rwlock, Policy policy) : rwlock_(&rwlock), policy_(policy) {}

  [[nodiscard]] Word& word() const { return rwlock_->word; }

 protected:
  [[nodiscard]] lock2_rwlock_t& rwlock() const { return *rwlock_; }
  [[nodiscard]] Policy policy() const { return policy_; }

 private:
  lock2_rwlock_t* rwlock_;
  Policy policy_;
};

// `kind` is 0, or kUpgradable.
class ReadGate : public RwlockGate {
 public:
  static constexpr bool kWakesAll = true;

  ReadGate(lock2_rwlock_t& rwlock, Policy policy, std::uint32_t kind, bool is_nested)
      : RwlockGate(rwlock, is_nested ? Policy::kPreferReaders : policy), kind_(kind) {}

  // Before a reader sleeps behind a waiting writer, it drains the slots itself. That writer may have stopped before it
  // marked them, or they may be empty by now, and either way no release would come.
  [[nodiscard]] State look(bool is_last) const {
    const State seen = State::of(word());
    return is_last && is_barred(seen, Rank::kNewcomer) ? drain_slots(rwlock(), /*marks=*/true) : seen;
  }

  [[nodiscard]] Access access(State seen, Rank rank) const {
    if ((seen.holder() & (kLocked | kind_)) != 0) return Access::kHeld;
    if (seen.holder() == kForFlags) return Access::kOpen;
    if (is_barred(seen, rank))
      return seen.is_held() ? Access::kHeld : rank == Rank::kAny ? Access::kOpen : Access::kWithheld;
    return policy() == Policy::kPreferReaders ? Access::kOpen : access_by_rank(seen, rank);
  }

  bool take(State seen) {
    if (kind_ == 0 && (seen.holder() & kBiased) != 0 &&
        try_read_biased(rwlock(), Reader().slot(&rwlock(), /*may_add=*/true)))
      return true;
    // A reader that takes a free lock past a waiting writer also clears kWriterWaits, if that writer seems to be gone.
    const bool ends_claim = !seen.is_held() && seen.holder() != kForFlags && seen.has(kWriterWaits) &&
                            (is_barred(seen, Rank::kWoken) || !Waiters::of(word()).has_writer());
    const State next = seen.held_by((seen.is_held() ? seen.holder() : kShared) | kind_)
                           .with_readers(seen.readers() + 1)
                           .without((seen.is_held() ? 0 : kAsked) | (ends_claim ? kWriterWaits : 0));
    const bool met = backoff_.losses() != 0 || (seen.is_held() && !lock2_rwlock_is_first_reader(&rwlock()));
    if (!seen.replace(word(), next.with(met ? kContended : 0))) return backoff_.lose();
    if (ends_claim) forget_writers(seen);
    if (!seen.is_held() && next.has(kReadersSleeping) && !next.has(kWriterWaits)) Release(word()).wake_readers();
    if (met && (seen.holder() & kBiased) == 0) note_meeting(rwlock(), backoff_.losses());
    return true;
  }

  static std::uint32_t demand(State /*seen*/) { return 0; }
  static void give_up() {}

 private:
  [[nodiscard]] bool is_barred(State seen, Rank rank) const {
    if (!seen.has(kWriterWaits) || policy() == Policy::kPreferReaders || !is_from_this_process(rwlock())) return false;
    return rank == Rank::kNewcomer || (policy() == Policy::kPreferWriters && rank != Rank::kWoken) ||
           Pace::of(word()).releases == writes_;
  }

  // Those that are counted as awake may have stopped.
  void forget_writers(State seen) const {
    edit_fields<Waiters>(word().waiters, [seen](Waiters& waiters) {
      waiters.forget_awake();
      if (!seen.has(kSleeping)) waiters.forget_sleepers();
    });
  }

  std::uint32_t kind_;
  std::uint32_t writes_ = Pace::of(word()).releases;  // When it came.
  Backoff backoff_;
};

// `upgrades`: the caller has the upgradable hold, and waits until that is the only one.
template <bool upgrades>
class WriteGate : public RwlockGate {
 public:
  // The writers that sleep on the key cannot get in before an upgrade, so it must not wait behind them.
  static constexpr bool kWakesAll = upgrades;

  using RwlockGate::RwlockGate;

  [[nodiscard]] State look(bool is_last) const {
    return drain_slots(rwlock(), /*marks=*/is_last, /*claims=*/!is_last && policy() != Policy::kPreferReaders);
  }

  static Access access(State seen, Rank rank) {
    if (upgrades) return seen.readers() == 1 && (seen.holder() & kSlots) == 0 ? Access::kOpen : Access::kHeld;
    return seen.is_held() ? Access::kHeld : access_by_rank(seen, rank);
  }

  [[nodiscard]] bool take(State seen) const {
    return seen.replace(word(), seen.held_by(kLocked).with_readers(0).without(kAsked | kWriterWaits));
  }

  [[nodiscard]] std::uint32_t demand(State seen) const {
    if (policy() == Policy::kPreferReaders || seen.holder() == kLocked) return 0;
    adopt(rwlock());
    return kWriterWaits;
  }

  // The last writer to leave lets the readers in.
  void give_up() const {
    if (Waiters::of(word()).has_writer()) return;
    // It holds nothing and may stop here, so it leaves the sleepers' flags up.
    const State before = State::update(
        word(), [](State seen) { return seen.has(kWriterWaits) ? seen.without(kWriterWaits).after_wakeup() : seen; });
    if (before.holder() != kLocked && before.has(kReadersSleeping)) wake_missed(word(), /*has_readers=*/true);
  }
};

// The fast paths also fail on a lock that is there for the taking, which is no contention.
template <Gate G>
int take_or_wait(G gate, const Deadline* deadline) {
  if (deadline == nullptr) return try_take(gate, Rank::kAny) ? 0 : EBUSY;
  for (State seen = gate.look(/*is_last=*/false); gate.access(seen, Rank::kNewcomer) == Access::kOpen;) {
    if (gate.take(seen)) return 0;
    seen = gate.look(/*is_last=*/false);
  }
  return lock2(gate, nullptr, *deadline);
}

// The limit leaves room in the count for every thread that may pass this test at once.
int take_read_hold(ReadGate gate, const Deadline* deadline) {
  return State::of(gate.word()).readers() >= LOCK2_RWLOCK_MAX_READERS ? EAGAIN : take_or_wait(gate, deadline);
}

}  // namespace

int read_lock(lock2_rwlock_t& rwlock, Policy policy, const Deadline* deadline, bool is_nested) {
  return take_read_hold({rwlock, policy, 0, is_nested}, deadline);
}

int upgradable_lock(lock2_rwlock_t& rwlock, const Deadline* deadline, bool is_nested) {
  return take_read_hold({rwlock, Policy::kFair, kUpgradable, is_nested}, deadline);
}

int write_lock(lock2_rwlock_t& rwlock, Policy policy, const Deadline* deadline) {
  return take_or_wait(WriteGate<false>(rwlock, policy), deadline);
}

int upgrade(lock2_rwlock_t& rwlock, const Deadline* deadline) {
  return take_or_wait(WriteGate<true>(rwlock, Policy::kFair), deadline);
}

}  // namespace lock2::internal
