#include "lib/cond.hpp"

#include <bit>

#include "lib/mutex.hpp"
#include "lib/policy/plan.hpp"

namespace lock2::internal {
namespace {

// The longest that a first waiter spins for a signal. With more threads than CPUs, the signaller may be waiting for
// this one: at 20 µs a bounded queue took half as long again.
constexpr Nanos kCondSpin = 5 * kMicrosecond;

struct CondState {
  static CondState of(lock2_cond_t& cond) { return std::bit_cast<CondState>(load<kAcquire>(bits_of(cond))); }

  bool replace(lock2_cond_t& cond, CondState next) const {
    return cas<kSeqCst>(bits_of(cond), std::bit_cast<std::uint64_t>(*this), std::bit_cast<std::uint64_t>(next));
  }

  static std::uint64_t& bits_of(lock2_cond_t& cond) { return reinterpret_cast<std::uint64_t&>(cond); }

  // Whether the last signal was a broadcast to many. The waiters since then allow for a Relay.
  [[nodiscard]] bool is_crowded() const { return signals % 2 != 0; }

  // Waiters sleep on this count, which goes up by two, and whose low bit is is_crowded. It starts at a random value, so
  // that memory that has been freed and reused under a waiter does not look like a condition that is yet to be
  // signalled.
  std::uint32_t signals;

  // Signallers count it down, so it may include waiters that have timed out. Once full, it stays so until a broadcast.
  std::uint32_t waiters : 30;

  // The first waiter spins on its bucket's `spinner`, where it has put the token of `signals`.
  std::uint32_t has_spinner : 1;

  // A signaller has lowered `waiters` to zero, and may have stopped before its wake-up call. After that call the
  // condition may be freed, so it cannot clear this bit. It writes a receipt to the bucket's `spinner` instead, and the
  // next thread that finds the receipt clears the bit.
  std::uint32_t owes_wakeup : 1;
};

constexpr std::uint32_t kMostWaiters = (1U << 30) - 1;

std::uint64_t receipt(const void* cond, std::uint32_t signals) { return token(cond, signals) + 1; }

// Applies what other threads left in the bucket because they could no longer touch the condition: a signaller's
// receipt, and the token of a waiter that has timed out.
CondState updated(const lock2_cond_t& cond, CondState state) {
  Commons::Bucket& bucket = bucket_of(&cond);
  if (state.owes_wakeup != 0 && load<kAcquire>(bucket.spinner) == receipt(&cond, state.signals)) state.owes_wakeup = 0;
  // With no signal since it came, that waiter is still counted.
  const std::uint64_t own = token(&cond, state.signals);
  const bool may_lower = state.waiters != 0 && state.waiters != kMostWaiters;
  if (may_lower && load<kAcquire>(bucket.timed_out) == own && cas<kAcquire>(bucket.timed_out, own, 0)) --state.waiters;
  if (state.waiters == 0) state.has_spinner = 0;
  return state;
}

void signal(lock2_cond_t& cond, bool all) {
  CondState before{};
  CondState after{};
  for (bool done = false; !done;) {
    const CondState seen = CondState::of(cond);
    after = before = updated(cond, seen);
    if (before.waiters != 0 || before.owes_wakeup != 0) {
      const bool is_crowded = all && (before.is_crowded() || before.waiters >= limits::kCrowd);
      after.signals = (before.signals | 1) + (is_crowded ? 2 : 1);
      if (all) after.waiters = 0;
      if (after.waiters != 0 && after.waiters != kMostWaiters) --after.waiters;
      after.has_spinner = 0;
      if (after.waiters == 0) after.owes_wakeup = 1;
    }
    done = seen.replace(cond, after);
  }
  if (after.signals == before.signals) return;

  std::uint64_t& spinner = bucket_of(&cond).spinner;
  const bool wakes_all = after.waiters == 0;
  // The spinner may have stopped. So telling it replaces the wake-up call only if it is the one waiter.
  const bool is_alone = before.waiters == 1 && before.owes_wakeup == 0 && before.is_crowded() == after.is_crowded();
  const bool told = before.has_spinner != 0 &&
                    cas<kSeqCst>(spinner, token(&cond, before.signals), is_alone ? receipt(&cond, after.signals) : 0);
  if (told && is_alone) return;

  Relay relay(&cond);
  if (all && before.is_crowded() && before.owes_wakeup == 0 && relay.offer(before.waiters)) {
    unpark_ms(&cond, kAll);
    relay.wake_share();
  } else {
    // One wake-up could go to a sleeper that a relay has yet to reach, or to the M of a thread that was jumped out of a
    // semaphore's wait.
    const bool may_miss = before.is_crowded() || platform::parker() == platform::Parker::kSemaphore;
    unpark(&cond, wakes_all || may_miss ? kAll : 1);
  }
  // The receipt must not push out the token of a waiter that has come since.
  const std::uint64_t found = load<kRelaxed>(spinner);
  if (wakes_all && found != token(&cond, after.signals)) cas<kRelease>(spinner, found, receipt(&cond, after.signals));
}

}  // namespace

CondWait::CondWait(lock2_cond_t& cond, const lock2_waiter_t* waiter)
    : signals_(cond.wakeups), parking_(waiter), relay_(&cond) {
  // Where threads wait for each other, turns end early and the lock lies idle.
  cool_down();
  parking_.prepare(signals_);
  const SpinCredit credit(this_thread_slot().cond_misses);
  // When it tries again after misses, the signaller is probably asleep and has to wake up first.
  const Nanos spin_time = parking_.is_thread() && credit.allows_spin()
                              ? spin_up_to(credit.is_spent() ? 2 * kSpin : kCondSpin).nanoseconds
                              : 0;
  for (;;) {
    const CondState seen = CondState::of(cond);
    CondState next = updated(cond, seen);
    if (next.signals == 0 && next.waiters == 0) {
      next.signals =
          static_cast<std::uint32_t>(spread<30>(static_cast<std::uintptr_t>(platform::spin_clock()))) * 4 + 2;
    }
    seen_ = next.signals;
    is_crowded_ = next.is_crowded() && !parking_.uses_m();
    spin_time_ = next.waiters == 0 ? spin_time : 0;
    if (spin_time_ != 0 && !parking_.uses_m()) {
      next.has_spinner = 1;
      store<kRelease>(bucket_of(&cond).spinner, token(&cond, seen_));
    }
    if (next.waiters != kMostWaiters) ++next.waiters;
    if (seen.replace(cond, next)) return;
  }
}

bool CondWait::spin() {
  SpinCredit credit(this_thread_slot().cond_misses);
  if (spin_time_ == 0) {
    credit.record_skip();
    return false;
  }
  std::uint64_t& spinner = bucket_of(&signals_).spinner;
  const std::uint64_t own = token(&signals_, seen_);
  const auto has_news = [&] { return parking_.uses_m() ? parking_.is_woken() : load<kAcquire>(spinner) != own; };
  Spin spin(spin_up_to(spin_time_));
  while (!has_news() && spin.pause()) {
  }
  const bool won = has_news() || (!parking_.uses_m() && !cas<kSeqCst>(spinner, own, 0));
  credit.record(won);
  // If the token was only pushed out, the sleep tells whether there was a signal.
  const bool signalled = won && !parking_.uses_m() && load<kAcquire>(spinner) == receipt(&signals_, seen_ + 2);
  if (signalled) count(Counter::kNotifications);
  return signalled;
}

bool CondWait::sleep(const Deadline& deadline) {
  count(Counter::kParks);
  Sleep how = is_crowded_ ? parking_.sleep(seen_, deadline.or_after(kNap)) : Sleep::kInterrupted;
  if (how == Sleep::kInterrupted || how == Sleep::kTimedOut) {
    if (is_crowded_) relay_.bar();
    do {
      how = parking_.sleep(seen_, deadline.timeout());
    } while (how == Sleep::kInterrupted);
    if (is_crowded_) relay_.unbar();
  }
  if (how == Sleep::kTimedOut && !parking_.leave()) {
    store<kRelease>(bucket_of(&signals_).timed_out, token(&signals_, seen_));
    return false;
  }
  count(Counter::kNotifications);
  note_wakeup();
  return true;
}

void CondWait::cancel() {
  if (platform::futexsleep(&signals_, seen_, {Timeout::Kind::kRelative, 0}) != Sleep::kTimedOut) unpark(&signals_, 1);
  if (relay_.take_share()) relay_.wake_share();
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
  const bool signalled = wait.spin() || wait.sleep(until);
  lock(*mutex, waiter);
  if (wait.relay().take_share()) {
    unlock(*mutex);
    wait.relay().wake_share();
    lock(*mutex, waiter);
  }
  return signalled ? 0 : ETIMEDOUT;
}
