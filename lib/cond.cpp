#include "lib/cond.hpp"

#include "lib/mutex.hpp"
#include "lib/no_cancel.hpp"
#include "lib/spin.hpp"

namespace lock2::internal {
namespace {

WaitList list_of(lock2_cond_t& cond) { return {cond.word, &cond.waitm, 1}; }

// The count of pins shares the key with the epoch in which they were made, so that a fork forgets them too.
constexpr std::uint32_t kMaxPins = (1U << kEpochShift) - 1;

std::uint32_t pins_in(std::uint32_t key) { return key >> kEpochShift == platform::fork_epoch() ? key & kMaxPins : 0; }

bool try_pin(lock2_cond_t& cond) {
  for (;;) {
    const std::uint32_t key = load<kRelaxed>(cond.word.key);
    const std::uint32_t pins = pins_in(key);
    if (pins == kMaxPins) return false;
    if (cas<kRelaxed>(cond.word.key, key, platform::fork_epoch() << kEpochShift | (pins + 1))) return true;
  }
}

// Signals the oldest waiter, or all. Returns false if it has to be called again, after one that is leaving has left.
bool try_signal(lock2_cond_t& cond, bool all, Wakeups& wakeups) {
  const WaitList list = list_of(cond);
  while (M* oldest = list.oldest(0)) {
    auto& record = static_cast<CondWait::Record&>(*oldest);
    if (!cas<kAcqRel>(record.fate, CondWait::kWaiting, CondWait::kSignalled)) return false;
    const bool woke_others = !wakeups.is_empty();
    wakeups.add(record);
    const bool others_wait = list.remove(0, record) != nullptr;
    count(Counter::kNotifications);
    record.in_herd = all && (others_wait || woke_others);
    // A partner that spins is on another CPU, and will answer at once.
    if (record.is_spinning.get()) this_thread_slot().cond_spins.allow_one();
    if (all) continue;
    if (!others_wait || !record.cancellable) break;
    // With no pin to be had, waking the next one too leaves no signal to pass on.
    record.pins_cond = try_pin(cond);
    if (record.pins_cond) break;
  }
  return true;
}

void signal(lock2_cond_t& cond, bool all) {
  const WaitList list = list_of(cond);
  Wakeups wakeups;
  retry_until([&] {
    list.guard();
    const bool done = try_signal(cond, all, wakeups);
    list.unguard();
    return done;
  });
  wakeups.post();
}

}  // namespace

CondWait::CondWait(lock2_cond_t& cond, const lock2_waiter_t* waiter, bool cancellable)
    : cond_(cond), record_(waiter, list_of(cond).is_empty(0) ? nullptr : &cond) {
  record_.cancellable = cancellable;
  // Where threads wait for each other, turns end early and the lock lies idle, so nobody should be patient.
  ThreadSlot& slot = this_thread_slot();
  slot.heat.set(0);
  slot.turn_was_hot.set(false);
  // Claimed from the start, on behalf of whoever signals it: then a signalled record is always owed its post.
  record_.claim();
  retry_until([&] { return list_of(cond).adopt(); });
  list_of(cond).push(0, record_);
}

// Only the first in line spins, and only while this thread's waits have lately been short enough for it to pay.
void CondWait::spin(const Deadline& deadline) {
  if (!record_.is_head() || !record_.is_thread() || deadline.has_passed()) return;
  SpinCredit& credit = this_thread_slot().cond_spins;
  const Nanos limit = credit.allows_spin() ? allowed_spin(usable_schedule(), kCondSpin) : 0;
  record_.is_spinning.set(limit != 0);
  credit.record(poll_for(credit.is_probe() ? limit * kCondProbeFactor : limit, [this] { return record_.is_posted(); }));
  record_.is_spinning.set(false);
}

bool CondWait::finish(bool posted, bool slept) {
  if (!posted && try_leave()) return false;
  unpin();
  if (slept) {
    ThreadSlot& slot = this_thread_slot();
    slot.woken_at.set(platform::spin_clock());
    slot.woken_in_herd.set(record_.in_herd);
  }
  return true;
}

void CondWait::cancel() {
  if (load<kRelaxed>(record_.fate) == kLeaving || try_leave()) return;
  if (record_.pins_cond) lock2_cond_signal(&cond_);
  unpin();
}

// Returns false, having consumed the post, if a signal came first.
bool CondWait::try_leave() {
  if (record_.is_orphan()) return true;
  const NoCancel no_cancel(record_.is_thread());
  if (!cas<kAcqRel>(record_.fate, kWaiting, kLeaving)) {
    record_.settle();
    return false;
  }
  const WaitList list = list_of(cond_);
  list.guard();
  if (list.contains(0, record_)) list.remove(0, record_);
  list.unguard();
  return true;
}

void CondWait::unpin() {
  if (record_.pins_cond && !record_.is_orphan()) add<kRelease>(cond_.word.key, ~0U);
}

void await_cancellable_waits(lock2_cond_t& cond) {
  if ((load<kAcquire>(cond.word.key) & kMaxPins) == 0) return;
  retry_until([&] { return pins_in(load<kAcquire>(cond.word.key)) == 0; });
}

}  // namespace lock2::internal

void lock2_cond_signal_slow(lock2_cond_t* cond) { lock2::internal::signal(*cond, /*all=*/false); }

void lock2_cond_broadcast_slow(lock2_cond_t* cond) { lock2::internal::signal(*cond, /*all=*/true); }

int lock2_cond_wait_slow(lock2_cond_t* cond, lock2_mutex_t* mutex, const lock2_waiter_t* waiter, lock2_clock_t clock,
                         const timespec* deadline) {
  using namespace lock2::internal;
  const Deadline until(clock, deadline);
  if (!until.is_valid()) return EINVAL;
  CondWait wait(*cond, waiter);
  unlock(*mutex);
  lock2::platform::AbandonHook hook;
  const auto cancel = [](void* argument) { static_cast<CondWait*>(argument)->cancel(); };
  if (waiter == nullptr) lock2::platform::push_abandon_hook(hook, cancel, &wait);
  const bool signalled = wait.sleep(until);
  if (waiter == nullptr) lock2::platform::pop_abandon_hook(hook);
  lock(*mutex, waiter);
  return signalled ? 0 : ETIMEDOUT;
}
