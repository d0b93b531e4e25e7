// The mutex's side of the rwlock: writers and upgraders.
#include <cerrno>

#include "lib/assert.hpp"
#include "lib/events.hpp"
#include "lib/mutex/lock2.hpp"
#include "lib/mutex/mutex.hpp"
#include "lib/rwlock/holds.hpp"
#include "platform/abandon.hpp"

namespace lock2::internal {
namespace {

// `next` with kOpen, and with the admission of any sleeping readers begun.
Key opened(Key next) {
  Admission admission = Admission::in(next);
  if (admission.sleepers != 0) admission.moved_at = Admission::ticks(platform::spin_clock());
  return admission.stored_in(next).with(kOpen);
}

// Whether readers that have been woken are still on their way.
bool is_admitting(Key key) {
  const Admission admission = Admission::in(key);
  return key.has(kOpen) && !key.has(kWriterIsNext) && admission.sleepers != 0 &&
         Admission::ticks(platform::spin_clock() - (Nanos{admission.moved_at} << Admission::kTickBits)) <=
             Admission::ticks(kGrace);
}

// The rest of this namespace is for the mutex's holder.

// Returns true if the caller is to wake the readers.
bool clear_readers_asleep(lock2_rwlock_t& rwlock) {
  const Key before = Key::update(rwlock.writers.key, [](Key seen) { return seen.without(kReadersAsleep); });
  if (before.has(kReadersAsleep)) add<kSeqCst>(rwlock.writes, 1);
  return before.has(kReadersAsleep);
}

// Returns false if it is too soon.
bool try_to_bar_readers(lock2_rwlock_t& rwlock) {
  for (Key seen{}; (seen = Key::in(rwlock.writers.key)).has(kOpen);) {
    if (is_admitting(seen)) return false;
    if (seen.replace(rwlock.writers.key, Admission{}.stored_in(seen).without(kOpen))) break;
  }
  return true;
}

// Returns false if there is a reader.
bool close_to_readers(lock2_rwlock_t& rwlock) {
  for (Readers seen{}; !has_reader(rwlock, seen = Readers::of(rwlock));) {
    const std::uint32_t number = load<kRelaxed>(rwlock.writes) + 1;
    if (!seen.replace(rwlock, {Readers::kClosed, number})) continue;
    store<kRelaxed>(rwlock.writes, number);
    // After two writes in a row, more are likely.
    if (seen.has(Readers::kClosed)) Key::update(rwlock.writers.key, [](Key key) { return key.without(kWasRead); });
    return true;
  }
  return false;
}

// Returns true with the write lock.
inline bool try_to_close(lock2_rwlock_t& rwlock) {
  const bool is_unread = !Key::in(rwlock.writers.key).has(kOpen | kWasRead);
  if (!is_unread && !(try_to_bar_readers(rwlock) && close_to_readers(rwlock))) return false;
  store<kRelaxed>(rwlock.drainer, kIsInside | platform::fork_epoch());
  return true;
}

// Comes before readers are let in again. A reader that lost a race with this write removes its entry, unless a fork
// has left that reader behind. In the child, nobody else has an entry yet.
void end_write(lock2_rwlock_t& rwlock) {
  const std::uint32_t began = load<kRelaxed>(rwlock.drainer);
  if ((began & kIsInside) == 0) return;
  store<kRelease>(rwlock.drainer, platform::fork_epoch());
  if (began == (kIsInside | platform::fork_epoch())) return;
  find_entry(&rwlock, load<kRelaxed>(rwlock.swept), [](std::uint64_t& entry, std::uint64_t value) {
    cas<kSeqCst>(entry, value, 0);
    return false;
  });
}

// Undoes the barring of readers, for a writer or an upgrader that has not got in.
void back_off(lock2_rwlock_t& rwlock, Policy policy) {
  Key::in(rwlock.writers.key).has(kUpgradable) ? become_upgradable(rwlock) : write_unlock(rwlock, policy);
}

// Returns 0 with the write lock, ETIMEDOUT, or EAGAIN if it is to give way.
int sleep_until_closed(lock2_rwlock_t& rwlock, Policy policy, const Deadline& deadline) {
  Parking parking(nullptr);
  while (!try_to_close(rwlock)) {
    if (deadline.has_passed()) return ETIMEDOUT;
    const bool is_barred = !Key::in(rwlock.writers.key).has(kOpen);
    const Readers seen = Readers::of(rwlock);
    const Readers asleep = seen.with(Readers::kWriterAsleep).without(Readers::kGiveWay);
    if (!seen.replace(rwlock, asleep)) continue;
    if (seen.has(Readers::kGiveWay) && !Key::in(rwlock.writers.key).has(kUpgradable)) {
      // New readers stay out, or they could keep asking for the mutex and starve this writer.
      if (is_barred) Key::update(rwlock.writers.key, [](Key key) { return key.with(kWriterIsNext); });
      return EAGAIN;
    }
    // The flag is up first, so the marked hold's release clears it.
    if (is_barred && seen.count() == 0 && !mark_a_hold(rwlock)) continue;
    // Those that went to sleep because they found no reader may join the one that has come since.
    if (policy == Policy::kPreferReaders && clear_readers_asleep(rwlock)) unpark(&rwlock.writes, kAll);
    if (is_barred || is_admitting(Key::in(rwlock.writers.key))) {
      parking.park(*Readers::counted_in(rwlock), asleep.counted,
                   is_barred ? deadline.timeout() : deadline.or_after(kGrace));
    }
  }
  return 0;
}

// Returns as that does, having backed off if it fails. This waiter holds the mutex, so it also backs off if it is
// jumped out of, and a forked child does so for it.
int wait_for_readers(lock2_rwlock_t& rwlock, Policy policy, const Deadline& deadline) {
  const auto end = [&](int error = ECANCELED) {
    if (error != 0 && has_writer(lock2_atomic_swap_u32(&rwlock.drainer, platform::fork_epoch())))
      back_off(rwlock, policy);
    return error;
  };
  const auto wait = [&] {
    store<kRelaxed>(rwlock.drainer, kIsWaiting | platform::fork_epoch());
    const bool is_in = spin_for_holder([&] { return try_to_close(rwlock); }, kSectionsToSpinFor);
    return end(is_in ? 0 : sleep_until_closed(rwlock, policy, deadline));
  };
  return platform::unless_abandoned(wait, end);
}

int wait_for_mutex(lock2_rwlock_t& rwlock, Policy policy, const Deadline& deadline) {
  forget_parents_writer(rwlock, policy);
  return LockWait(rwlock.writers.key, &rwlock.writers.hints, nullptr, deadline).lock2();
}

// A writer that has the mutex waits for this thread's read hold, so this thread cannot queue behind it. It asks that
// writer to give way instead, as often as one comes. It sleeps with the readers, whom every release wakes, and has the
// release reserved so that a looping upgrader cannot starve it.
int wait_for_mutex_as_reader(lock2_rwlock_t& rwlock, const Deadline& deadline) {
  std::uint32_t& key = rwlock.writers.key;
  bool is_taken = false;
  while (!(is_taken = try_take(key, kReservations)) && !deadline.has_passed()) {
    const std::uint32_t writes = load<kSeqCst>(rwlock.writes);
    const Key seen = Key::in(key);
    if (!seen.has(kHeld) || !seen.replace(key, seen.with(kReadersAsleep | kReservations))) continue;
    Readers::update(rwlock, [](Readers readers) { return readers.with(Readers::kGiveWay); });
    wake_writer(rwlock);
    Parking(nullptr).park(rwlock.writes, writes, deadline.timeout());
    forget_parents_writer(rwlock, Policy::kFair);
  }
  // One that gives up leaves the request, which may be another reader's too.
  if (is_taken) Readers::update(rwlock, [](Readers seen) { return seen.without(Readers::kGiveWay); });
  return is_taken ? 0 : ETIMEDOUT;
}

bool may_wait(const Deadline* deadline) {
  return deadline != nullptr && deadline->is_valid() && !deadline->has_passed();
}

int refusal(const Deadline* deadline) { return deadline == nullptr ? EBUSY : as_deadline_error(EBUSY, *deadline); }

template <class Wait>
int as_contended(lock2_rwlock_t& rwlock, Wait wait) {
  const WaitEvent event(&rwlock);
  const int error = wait();
  event.end(/*acquired=*/error == 0);
  return error;
}

// For a call that may not wait. Admitted readers get their time to come, but may be gone, and so do not fail it.
bool finds_reader(lock2_rwlock_t& rwlock, Grace& grace) {
  bool is_found = false;
  Key seen{};
  grace.spin_while([&] {
    is_found = has_reader(rwlock, Readers::of(rwlock));
    return !is_found && is_admitting(seen = Key::in(rwlock.writers.key));
  });
  if (is_found) return true;
  // Even an admission that is over is erased, because its time wraps and would soon make it seem to be under way again.
  if (seen.has(kOpen) && Admission::in(seen).sleepers != 0)
    seen.replace(rwlock.writers.key, Admission{}.stored_in(seen));
  return false;
}

// It looks first, so that a try that is sure to fail bars nobody.
bool try_write_lock(lock2_rwlock_t& rwlock, Policy policy) {
  Grace grace;
  if (Key::in(rwlock.writers.key).has(kHeld) || finds_reader(rwlock, grace) || !try_lock(rwlock.writers.key, grace))
    return false;
  if (try_to_close(rwlock)) return true;
  // A reader that has just made its entry would back off too. This way, one of the two gets the lock.
  if (!mark_a_hold(rwlock) && try_to_close(rwlock)) return true;
  write_unlock(rwlock, policy);
  return false;
}

// wait_for_mutex, for a writer that has given way.
int wait_for_mutex_again(lock2_rwlock_t& rwlock, Policy policy, const Deadline& deadline) {
  // The reader that asked for the mutex is on its way.
  nap(kGrace);
  const int error = wait_for_mutex(rwlock, policy, deadline);
  Key::update(rwlock.writers.key, [](Key seen) { return seen.without(kWriterIsNext); });
  if (error == 0) return 0;
  // The mutex's holder may overwrite this step. It is so large that no value comes back even then.
  add<kSeqCst>(rwlock.writes, 0x10000);
  unpark(&rwlock.writes, kAll);
  return error;
}

LOCK2_NOINLINE int wait_to_write(lock2_rwlock_t& rwlock, Policy policy, const Deadline& deadline, bool has_mutex) {
  return as_contended(rwlock, [&] {
    int error = has_mutex ? 0 : wait_for_mutex(rwlock, policy, deadline);
    if (error != 0 || (!has_mutex && try_to_close(rwlock))) return error;
    while (error == 0 && (error = wait_for_readers(rwlock, policy, deadline)) == EAGAIN)
      error = wait_for_mutex_again(rwlock, policy, deadline);
    return error;
  });
}

}  // namespace

int write_lock(lock2_rwlock_t& rwlock, Policy policy, const Deadline* deadline) {
  forget_parents_writer(rwlock, policy);
  if (!may_wait(deadline)) return try_write_lock(rwlock, policy) ? 0 : refusal(deadline);
  const bool has_mutex = try_take(rwlock.writers.key, 0);
  return has_mutex && try_to_close(rwlock) ? 0 : wait_to_write(rwlock, policy, *deadline, has_mutex);
}

int upgradable_lock(lock2_rwlock_t& rwlock, const Deadline* deadline) {
  const bool waits = may_wait(deadline);
  forget_parents_writer(rwlock, Policy::kFair);
  if (waits ? !try_take(rwlock.writers.key, 0) : !try_lock(rwlock.writers.key)) {
    const auto wait = [&] {
      return is_reader(rwlock) ? wait_for_mutex_as_reader(rwlock, *deadline)
                               : wait_for_mutex(rwlock, Policy::kFair, *deadline);
    };
    if (const int error = waits ? as_contended(rwlock, wait) : refusal(deadline)) return error;
  }
  become_upgradable(rwlock);
  return 0;
}

int upgrade(lock2_rwlock_t& rwlock, const Deadline* deadline) {
  const bool waits = may_wait(deadline);
  forget_parents_writer(rwlock, Policy::kFair);
  if (Grace grace; !waits && finds_reader(rwlock, grace)) return refusal(deadline);
  if (!try_to_close(rwlock)) {
    const auto wait = [&] { return wait_for_readers(rwlock, Policy::kFair, *deadline); };
    if (!waits) become_upgradable(rwlock);
    if (const int error = waits ? as_contended(rwlock, wait) : refusal(deadline)) return error;
  }
  Key::update(rwlock.writers.key, [](Key seen) { return seen.without(kUpgradable); });
  return 0;
}

void become_upgradable(lock2_rwlock_t& rwlock) {
  end_write(rwlock);
  const Key before = Key::update(rwlock.writers.key,
                                 [](Key seen) { return (seen.has(kOpen) ? seen : opened(seen)).with(kUpgradable); });
  LOCK2_ASSERT(before.has(kHeld));
  if (!clear_readers_asleep(rwlock)) return;
  report_contended_release(&rwlock);
  unpark(&rwlock.writes, kAll);
}

void become_reader(lock2_rwlock_t& rwlock) {
  if (add_hold(rwlock) != 0) lock2_fatal("too many read locks on one rwlock");
  write_unlock(rwlock, Policy::kFair);
}

// `writes` has to change before the release, after which the lock may be freed. A reader that read it after that change
// must raise the flag anew, which fails the release and starts it again.
LOCK2_NOINLINE static void release_to_waiters(lock2_rwlock_t& rwlock, Policy policy) {
  std::uint32_t& key = rwlock.writers.key;
  bool has_sleepers = false;
  for (Key seen{}; (seen = Key::in(key)).has(kHeld);) {
    if (seen.has(kReadersAsleep)) {
      has_sleepers = clear_readers_asleep(rwlock);
      continue;
    }
    // The last writer to be woken still carries kSleeping.
    const bool defers = policy == Policy::kPreferWriters && seen.has(kSleeping) && has_threads(&key);
    Key next = seen.without(kOpen | kUpgradable | kWriterIsNext);
    if (defers) {
      next = next.with(kWriterIsNext | (has_sleepers ? kReadersAsleep : 0));
    } else if (policy == Policy::kFair && seen.has(kWriterIsNext)) {
      next = next.with(kWriterIsNext);
    } else {
      next = Admission::in(next).sleepers == 0 ? Admission{}.stored_in(next)
             : seen.has(kOpen)                 ? next.with(kOpen)
                                               : opened(next);
    }
    // A writer that was woken before the readers could take this thread's CPU, and keep them asleep for a time slice.
    const std::uint32_t* readers = has_sleepers && !defers ? &rwlock.writes : nullptr;
    const std::optional<unsigned> writers_woken = try_unlock2(key, &rwlock.writers.hints, seen, next.upper(), readers);
    if (!writers_woken) continue;
    if (has_sleepers && defers && *writers_woken == 0) unpark(&rwlock.writes, kAll);
    return;
  }
}

// A plain store would not do, as it does for a mutex: it could overwrite kReadersAsleep.
void write_unlock(lock2_rwlock_t& rwlock, Policy policy) {
  end_write(rwlock);
  const Key idle{load<kRelaxed>(rwlock.writers.key) & (kWasRead | LOCK2_KEY_USED)};
  if (!lock2_count_release(&rwlock.writers.hints) || !idle.with(kHeld).replace(rwlock.writers.key, idle)) {
    release_to_waiters(rwlock, policy);
  }
}

// No thread of this process takes the mutex until the epoch is its own. So if the CAS succeeds, the key was read before
// any of them did.
void adopt(lock2_rwlock_t& rwlock, Policy policy, std::uint32_t drainer) {
  if ((drainer & kIsInside) != 0) return;
  const Key seen = Key::in(rwlock.writers.key);
  const bool is_stranded = seen.has(kHeld) && !(seen.has(kUpgradable) && seen.has(kOpen));
  if (cas<kSeqCst>(rwlock.drainer, drainer, platform::fork_epoch()) && is_stranded) back_off(rwlock, policy);
}

}  // namespace lock2::internal
