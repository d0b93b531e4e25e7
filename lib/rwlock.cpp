#include "lib/rwlock.hpp"

#include "lib/lock.hpp"
#include "lib/unlock.hpp"

static_assert(sizeof(lock2_rwlock_t) <= 32);

namespace lock2::internal {
namespace {

// Readers bias the lock when they have met this often with no write between. A write then costs a scan of the table,
// which is about what that many meetings cost.
constexpr std::uint32_t kOneOverlap = 0x10;
constexpr std::uint32_t kEnoughOverlaps = 6 * kOneOverlap;

WaitList list_of(lock2_rwlock_t& rwlock) { return {rwlock.word, rwlock.waitm, 2, &rwlock.slots}; }

std::uint32_t readers_in(std::uint32_t key) { return key / kReader; }

bool try_lower_count(lock2_rwlock_t& rwlock, std::uint32_t key) {
  return readers_in(key) == 1 ? unlock2(list_of(rwlock), key, key - kReader)
                              : cas<kRelease>(rwlock.word.key, key, key - kReader);
}

bool try_clear_any_slot(lock2_rwlock_t& rwlock) {
  const ReaderSlots slots(rwlock);
  for (std::size_t index = 0; index < ReaderSlots::kRows; ++index) {
    if (load<kRelaxed>(slots.row(index)) == &rwlock && cas<kAcqRel>(slots.row(index), &rwlock, nullptr)) return true;
  }
  return false;
}

void revoke_bias(lock2_rwlock_t& rwlock);

// Gives up one read hold, from the count if there is one there. A lock with no reader is left alone.
void release_read_hold(lock2_rwlock_t& rwlock) {
  for (;;) {
    const std::uint32_t key = load<kAcquire>(rwlock.word.key);
    if (readers_in(key) != 0) {
      if (try_lower_count(rwlock, key)) return;
    } else if ((key & kBiased) == 0 || try_clear_any_slot(rwlock)) {
      return;
    } else {
      revoke_bias(rwlock);  // Holds can move about faster than a scan. This gathers them in the count.
    }
  }
}

// Does nothing if another thread is at it. That one ends with a read unlock, which wakes the waiters.
void revoke_bias(lock2_rwlock_t& rwlock) {
  const WaitList list = list_of(rwlock);
  const NoCancel no_cancel;
  if (list.adopt() && list.try_hold(kRevoker)) {
    const bool biased = (load<kSeqCst>(rwlock.word.key) & kBiased) != 0;
    if (biased) {
      const ReaderSlots slots(rwlock);
      for (std::size_t index = 0; index < ReaderSlots::kRows; ++index) {
        if (load<kSeqCst>(slots.row(index)) != &rwlock) continue;
        // Counted first, so that its reader finds a hold in one place or the other.
        add<kRelaxed>(rwlock.word.key, kReader);
        if (!cas<kSeqCst>(slots.row(index), &rwlock, nullptr)) release_read_hold(rwlock);
      }
      add<kSeqCst>(rwlock.word.key, kReader - kBiased);
    }
    change<kSeqCst>(list.flags(), kRevoker, 0);
    if (biased) release_read_hold(rwlock);
  }
}

// The caller has a read hold.
void bias(lock2_rwlock_t& rwlock) {
  const WaitList list = list_of(rwlock);
  if (!list.adopt() || !list.is_empty(0) || !list.try_hold(kRevoker)) return;
  change<kSeqCst>(rwlock.word.key, kOverlaps, ReaderSlots::attach(rwlock) ? kBiased : 0);
  // A writer that met the flag has gone to sleep, and the holds may all end in the table, which wakes nobody.
  if ((change<kSeqCst>(list.flags(), kRevoker, 0) & kAnyWake) != 0) revoke_bias(rwlock);
}

class ReadGate {
 public:
  ReadGate(lock2_rwlock_t& rwlock, Policy policy) : rwlock_(&rwlock), policy_(policy) {}

  [[nodiscard]] WaitList list() const { return list_of(*rwlock_); }

  [[nodiscard]] GateTraits traits() const {
    if (policy_ == Policy::kFair) return {.shared = true};
    return {.line = 1, .shared = true, .asking = policy_ == Policy::kPreferReaders ? Asking::kAlways : Asking::kNever};
  }

  [[nodiscard]] bool is_open(Rank rank) const { return admits(load<kRelaxed>(rwlock_->word.key), rank); }

  [[nodiscard]] bool try_take(Rank rank) const {
    // A bias passes for readers inside. If it is all that a stopped writer waits for, there may be none.
    if (rank == Rank::kAboveAll && (load<kRelaxed>(rwlock_->word.key) & kBiased) != 0 && !is_open(rank)) {
      revoke_bias(*rwlock_);
    }
    for (bool met = false;; met = true) {
      const std::uint32_t key = load<kSeqCst>(rwlock_->word.key);
      if (!admits(key, rank)) return false;
      const bool overlaps = (met || readers_in(key) != 0) && (key & kBiased) == 0 && !LOCK2_SINGLE_THREADED();
      const bool enough = (key & kOverlaps) >= kEnoughOverlaps;
      const std::uint32_t next = (key & ~kReserved) + kReader + (overlaps && !enough ? kOneOverlap : 0);
      if (!lock2_word_move(&rwlock_->word, key, next, kAcquire)) continue;
      if (overlaps && enough) bias(*rwlock_);
      return true;
    }
  }

  void give_back() const { release_read_hold(*rwlock_); }

 private:
  [[nodiscard]] bool admits(std::uint32_t key, Rank rank) const {
    if ((key & kLocked) != 0) return false;
    const bool joins = readers_in(key) != 0 || (key & kBiased) != 0;
    if (!joins && is_reserved_for_others(list(), key, rank, traits().line)) return false;
    if (!joins && policy_ != Policy::kPreferWriters) return true;
    if (policy_ == Policy::kFair && rank == Rank::kHead) return true;
    const std::uint32_t barriers = reader_barriers(policy_) & (rank == Rank::kNewcomer ? ~0U : kWriterWaits);
    const std::uint32_t flags = load<kSeqCst>(rwlock_->word.flags);
    return (flags & barriers) == 0 || !is_current(flags);
  }

  lock2_rwlock_t* rwlock_;
  Policy policy_;
};

class WriteGate {
 public:
  WriteGate(lock2_rwlock_t& rwlock, Policy policy) : rwlock_(&rwlock), policy_(policy) {}

  [[nodiscard]] WaitList list() const { return list_of(*rwlock_); }

  [[nodiscard]] GateTraits traits() const {
    return {.head_flags = kWriterWaits,
            .asking = policy_ == Policy::kPreferWriters ? Asking::kAlways : Asking::kWhenDue};
  }

  [[nodiscard]] bool is_open(Rank rank) const {
    const std::uint32_t key = load<kRelaxed>(rwlock_->word.key);
    return (key & kBiased) != 0 || admits(key, rank);
  }

  [[nodiscard]] bool try_take(Rank rank) const {
    if ((load<kSeqCst>(rwlock_->word.key) & kBiased) != 0) revoke_bias(*rwlock_);
    for (;;) {
      const std::uint32_t key = load<kSeqCst>(rwlock_->word.key);
      if (!admits(key, rank)) return false;
      if (cas<kAcquire>(rwlock_->word.key, key, kLocked)) return true;
    }
  }

  void give_back() const { unlock2(list(), kLocked, kFree); }

 private:
  [[nodiscard]] bool admits(std::uint32_t key, Rank rank) const {
    return (key & ~(kReserved | kOverlaps)) == 0 && !is_reserved_for_others(list(), key, rank, 0);
  }

  lock2_rwlock_t* rwlock_;
  Policy policy_;
};

// The fast paths also fail on a lock that is there for the taking, which is no contention.
template <Gate G>
int take_or_wait(G gate, const Deadline& deadline) {
  const bool reserved = (load<kRelaxed>(gate.list().key()) & kReserved) != 0;
  return !reserved && gate.try_take(Rank::kNewcomer) ? 0 : lock2(gate, nullptr, deadline);
}

// The limit leaves room in the count for every thread that may pass this test at once.
bool has_too_many_readers(const lock2_rwlock_t& rwlock) {
  return readers_in(load<kRelaxed>(rwlock.word.key)) >= LOCK2_RWLOCK_MAX_READERS;
}

}  // namespace

int try_read_lock(lock2_rwlock_t& rwlock, Policy policy) {
  if (try_read_biased(rwlock, policy)) return 0;
  if (has_too_many_readers(rwlock)) return EAGAIN;
  return ReadGate(rwlock, policy).try_take(Rank::kAboveAll) ? 0 : EBUSY;
}

int read_lock(lock2_rwlock_t& rwlock, Policy policy, const Deadline& deadline) {
  if (try_read_biased(rwlock, policy)) return 0;
  if (has_too_many_readers(rwlock)) return EAGAIN;
  return take_or_wait(ReadGate(rwlock, policy), deadline);
}

int try_write_lock(lock2_rwlock_t& rwlock) {
  return WriteGate(rwlock, Policy::kFair).try_take(Rank::kAboveAll) ? 0 : EBUSY;
}

int write_lock(lock2_rwlock_t& rwlock, Policy policy, const Deadline& deadline) {
  return take_or_wait(WriteGate(rwlock, policy), deadline);
}

}  // namespace lock2::internal

void lock2_rwlock_rdlock_slow(lock2_rwlock_t* rwlock) {
  using namespace lock2::internal;
  if (try_read_biased(*rwlock, Policy::kFair)) return;
  if (read_lock(*rwlock, Policy::kFair, {}) != 0) lock2_fatal("too many read locks on one rwlock");
}

bool lock2_rwlock_tryrdlock_slow(lock2_rwlock_t* rwlock) {
  using namespace lock2::internal;
  return try_read_lock(*rwlock, Policy::kFair) == 0;
}

int lock2_rwlock_rdlock_until_slow(lock2_rwlock_t* rwlock, lock2_clock_t clock, const timespec* deadline) {
  using namespace lock2::internal;
  return read_lock(*rwlock, Policy::kFair, {clock, deadline});
}

void lock2_rwlock_rdunlock_slow(lock2_rwlock_t* rwlock) {
  using namespace lock2::internal;
  if (!try_read_unlock_biased(*rwlock)) release_read_hold(*rwlock);
}

bool lock2_rwlock_trywrlock_slow(lock2_rwlock_t* rwlock) { return lock2::internal::try_write_lock(*rwlock) == 0; }

int lock2_rwlock_wrlock_until_slow(lock2_rwlock_t* rwlock, lock2_clock_t clock, const timespec* deadline) {
  using namespace lock2::internal;
  return write_lock(*rwlock, Policy::kFair, {clock, deadline});
}

void lock2_rwlock_wrunlock_slow(lock2_rwlock_t* rwlock) {
  using namespace lock2::internal;
  if (load<kRelaxed>(rwlock->word.key) == kLocked) unlock2(list_of(*rwlock), kLocked, kFree);
}
