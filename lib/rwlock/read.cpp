// How a reader waits.
#include <cerrno>

#include "lib/events.hpp"
#include "lib/park/park.hpp"
#include "lib/policy/grace.hpp"
#include "lib/rwlock/holds.hpp"

namespace lock2::internal {
namespace {

class ReadWait {
 public:
  ReadWait(lock2_rwlock_t& rwlock, Policy policy) : rwlock_(rwlock), key_(rwlock.writers.key), policy_(policy) {}

  // Returns as read_lock does with no deadline. `is_last`: the caller would otherwise sleep or fail. Until then even a
  // reader that may pass a writer waits, since short sections then end and the writer gets in.
  int attempt(bool is_last) {
    const int error = try_new_hold(rwlock_);
    if (error != EBUSY || policy_ == Policy::kPreferWriters) return error;
    const bool prefers_readers = policy_ == Policy::kPreferReaders;
    if (!is_reader(rwlock_) && !(prefers_readers && is_last && has_reader(rwlock_, Readers::of(rwlock_)))) return EBUSY;
    return try_hold_past_writer(rwlock_);
  }

  // For a call that may not wait. It still gives a writer that is to be next its time to come, since the lock is either
  // that writer's or free.
  int try_once() {
    forget_parents_writer(rwlock_, policy_);
    Grace().spin_while([this] { return (Key::in(key_).bits & (kWriterIsNext | kHeld)) == kWriterIsNext; });
    stop_deferring(/*behind_upgrader=*/false);
    return attempt(/*is_last=*/true);
  }

  int wait(const Deadline& deadline) {
    int error = EBUSY;
    spin_for_holder([&] { return !bars_readers(Key::in(key_)) && (error = try_new_hold(rwlock_)) != EBUSY; },
                    kSectionsToSpinFor);
    while (error == EBUSY) {
      forget_parents_writer(rwlock_, policy_);
      if (deadline.has_passed()) return (error = try_once()) == EBUSY ? ETIMEDOUT : error;
      error = sleep(deadline);
    }
    return error;
  }

 private:
  // `writes` is read first. If the flag is up after that, whoever clears it changes `writes` later.
  int sleep(const Deadline& deadline) {
    const std::uint32_t writes = load<kSeqCst>(rwlock_.writes);
    const Key seen = Key::in(key_);
    if (!bars_readers(seen)) return attempt(/*is_last=*/true);
    Admission admission = Admission::in(seen);
    admission.sleepers = std::min(admission.sleepers + 1, Admission::kMostSleepers);
    if (!seen.replace(key_, admission.stored_in(seen.with(kReadersAsleep)))) return EBUSY;

    int error = attempt(/*is_last=*/true);
    if (error == EBUSY) {
      const bool behind_upgrader = seen.has(kHeld) && seen.has(kOpen);
      const Timeout timeout = behind_upgrader   ? deadline.or_after(kLongestDeferral)
                              : seen.has(kHeld) ? deadline.timeout()
                                                : deadline.or_after(kGrace);
      const Sleep how = Parking(nullptr).park(rwlock_.writes, writes, timeout);
      if (how == Sleep::kTimedOut ? !deadline.has_passed() : how == Sleep::kWoken && policy_ == Policy::kPreferWriters)
        stop_deferring(behind_upgrader);
      error = attempt(/*is_last=*/true);
    }
    leave_sleepers();
    return error;
  }

  // The writer that is to be next has not come, to a free mutex or else through a long upgradable hold.
  void stop_deferring(bool behind_upgrader) {
    Key::update(key_,
                [=](Key seen) { return seen.has(kHeld) && !behind_upgrader ? seen : seen.without(kWriterIsNext); });
  }

  void leave_sleepers() {
    const std::uint32_t now = Admission::ticks(platform::spin_clock());
    const Key before = Key::update(key_, [now](Key seen) {
      return Admission{std::max(Admission::in(seen).sleepers, 1U) - 1, now}.stored_in(seen);
    });
    if (before.has(kOpen) && Admission::in(before).sleepers == 1) wake_writer(rwlock_);
  }

  lock2_rwlock_t& rwlock_;
  std::uint32_t& key_;
  Policy policy_;
};

}  // namespace

int read_lock(lock2_rwlock_t& rwlock, Policy policy, const Deadline* deadline) {
  ReadWait wait(rwlock, policy);
  int error = wait.attempt(/*is_last=*/false);
  if (error != EBUSY) return error;
  if (deadline == nullptr) return wait.try_once();
  if (!deadline->is_valid() || deadline->has_passed()) return as_deadline_error(wait.try_once(), *deadline);
  const WaitEvent event(&rwlock);
  error = wait.wait(*deadline);
  event.end(/*acquired=*/error == 0);
  return error;
}

}  // namespace lock2::internal
