#include "lib/cond.hpp"

#include <lock2/cond_any.h>

#include <bit>

#include "lib/policy/fan_out.hpp"
#include "lib/policy/spin.hpp"

namespace lock2::internal {
namespace {

// A condition's `sequence` and `waiters`, which change together. A batch is the waiters since the count was last 0.
struct CondState {
  static CondState of(lock2_cond_t& cond) { return std::bit_cast<CondState>(load<kSeqCst>(bits_of(cond))); }

  bool replace(lock2_cond_t& cond, CondState next) const {
    return cas<kSeqCst>(bits_of(cond), std::bit_cast<std::uint64_t>(*this), std::bit_cast<std::uint64_t>(next));
  }

  static std::uint64_t& bits_of(lock2_cond_t& cond) { return reinterpret_cast<std::uint64_t&>(cond); }

  // The condition's `mutex` is set once, by its first waiter. This bit says that a later one had another lock, so that
  // nobody may be requeued. It is part of `signals`, so that raising it also fails a requeue that is under way.
  static constexpr std::uint32_t kManyLocks = 1;
  static constexpr std::uint32_t kSignal = 2;

  // Waiters sleep on this count.
  std::uint32_t signals;

  // Signallers count it down, and whoever brings it to 0 wakes everybody. So it only has to be above 0 while anybody
  // waits. It may include waiters that have timed out, and it stops at a limit.
  std::uint32_t waiters : 30;

  // The batch has one waiter, which may be spinning on its Spot.
  std::uint32_t is_single : 1;

  // Some of the batch have a deadline. In a mutex's queue they could time out although they were signalled in time.
  std::uint32_t is_timed : 1;
};

// Where a waiter spins, since it must not touch the condition. Each copy of the library has its own: a signaller that
// finds no token makes a wake-up call instead.
struct alignas(64) Spot {
  std::uint64_t spinner;  // The token of the value that it waits on, plus one once it has been signalled.
  std::uint32_t fan_out;  // For the first waiter that a broadcast wakes, or 0.
};

constinit std::array<Spot, std::size_t{1} << limits::kSpotBits> spots{};

Spot& spot_of(const std::uint32_t& signals) { return spots[spread<limits::kSpotBits>(&signals)]; }

// A waiter that times out cannot lower the count, so its thread's next wait on that condition takes the same place.
std::uint16_t name_of(const std::uint32_t& signals) { return static_cast<std::uint16_t>(spread<16>(&signals) | 1); }

void signal(lock2_cond_t& cond, bool all) {
  CondState before{};
  CondState after{};
  const void* key = nullptr;
  do {
    after = before = CondState::of(cond);
    if (before.waiters == 0) return;
    key = load<kRelaxed>(cond.mutex);
    after.signals += CondState::kSignal;
    --after.waiters;  // NOLINT(bugprone-narrowing-conversions): 30 bits fit in an int.
    if (all || before.waiters == 1) after = {after.signals, 0, 0, 0};
  } while (!before.replace(cond, after));

  const std::uint32_t& signals = cond.sequence;
  const std::uint64_t spinner = token(&signals, before.signals);
  if (before.is_single != 0 && cas<kAcqRel>(spot_of(signals).spinner, spinner, spinner + 1)) return;
  // A broadcast is mostly made with the mutex held, and threads that woke into a held mutex would only sleep again.
  if (all && before.waiters >= limits::kCrowd && before.is_timed == 0 &&
      (before.signals & CondState::kManyLocks) == 0) {
    store<kRelaxed>(spot_of(signals).fan_out, fan_out_for(before.waiters));
    return requeue(&signals, after.signals, crowd_of(static_cast<const std::uint32_t*>(key)));
  }
  unpark(&signals, after.waiters == 0 ? kAll : 1);
}

// Returns whether `key` is the condition's one mutex.
bool binds(lock2_cond_t& cond, const std::uint32_t* key) {
  if (load<kRelaxed>(cond.mutex) == nullptr) cas<kRelaxed>(cond.mutex, nullptr, const_cast<std::uint32_t*>(key));
  return key != nullptr && load<kRelaxed>(cond.mutex) == key;
}

// A waiter of an earlier condition at this address, or of this one before it was restored from a copy, may be about to
// sleep on an old value. So a new condition starts anywhere, and each batch a random way further on. That way is short
// enough for thousands of batches to pass before the count wraps.
std::uint32_t start_of_batch(std::uint32_t signals) {
  const Nanos now = platform::spin_clock();
  return signals + (1 + (signals == 0 ? jitter<30>(now) : jitter<19>(now))) * CondState::kSignal;
}

struct AnyLock {
  static const std::uint32_t* key() { return nullptr; }
  static int retake(std::uint32_t /*carried*/) { return 0; }

  [[nodiscard]] int release() const {
    unlock(argument);
    return 0;
  }

  void (*unlock)(void*);
  void* argument;
};

}  // namespace

CondWait::CondWait(lock2_cond_t& cond, const std::uint32_t* key, const lock2_waiter_t* waiter, const Deadline& deadline)
    : signals_(cond.sequence), key_(key), parking_(waiter) {
  parking_.join(signals_);
  if (!parking_.uses_m() && !binds(cond, key)) key_ = nullptr;
  Hint<std::uint16_t>& timed_out_on = this_thread_slot().timed_out_on;
  const bool has_place = timed_out_on.get() == name_of(signals_);
  if (has_place) timed_out_on.set(0);
  CondState seen{};
  CondState next{};
  do {
    next = seen = CondState::of(cond);
    is_first_ = seen.waiters == 0;
    if (is_first_) next.signals = start_of_batch(seen.signals);
    if (key_ == nullptr) next.signals |= CondState::kManyLocks;
    if (is_first_ || (!has_place && seen.waiters < limits::kMostCondWaiters)) ++next.waiters;
    next.is_single = is_first_ && !parking_.uses_m() ? 1 : 0;
    if (deadline.is_set()) next.is_timed = 1;
  } while (!seen.replace(cond, next));
  seen_ = next.signals;
  is_first_ = is_first_ && parking_.is_thread();
  if (next.is_single != 0) store<kRelaxed>(spot_of(signals_).spinner, token(&signals_, seen_));
}

bool CondWait::spin() {
  if (!is_first_) return false;
  if (parking_.uses_m()) {
    spin_for_event([this] { return parking_.is_woken(); });
    return false;
  }
  std::uint64_t& spinner = spot_of(signals_).spinner;
  const std::uint64_t own = token(&signals_, seen_);
  spin_for_event([&] { return load<kRelaxed>(spinner) != own; });
  // If another condition's waiter has pushed the token out, the sleep tells whether there was a signal.
  if (load<kAcquire>(spinner) == own && cas<kAcquire>(spinner, own, 0)) return false;
  return load<kAcquire>(spinner) == own + 1 && end(Sleep::kChanged);
}

Sleep CondWait::sleep(Timeout timeout, FutexSleep futexsleep) {
  has_slept_ = true;
  may_be_in_crowd_ = key_ != nullptr && !parking_.uses_m();
  const Sleep how = parking_.sleep(seen_, timeout, futexsleep);
  if (how != Sleep::kWoken) may_be_in_crowd_ = false;
  return how;
}

bool CondWait::end(Sleep how) {
  if (how == Sleep::kTimedOut && !parking_.leave()) {
    this_thread_slot().timed_out_on.set(name_of(signals_));
    return false;
  }
  count(OtherCounter::kNotifications);
  std::uint32_t& fan_out = spot_of(signals_).fan_out;
  if (may_be_in_crowd_ && load<kRelaxed>(fan_out) != 0) ask_for_fan_out(lock2_atomic_swap_u32(&fan_out, 0));
  return true;
}

void CondWait::cancel() {
  const std::uint64_t own = token(&signals_, seen_);
  if (is_first_) cas<kAcquire>(spot_of(signals_).spinner, own, 0);
  // It cannot tell whether it was woken. Even a signal from before its time may have chosen it, for its priority.
  if (has_slept_) unpark(&signals_, 1);
}

}  // namespace lock2::internal

void lock2_cond_signal_slow(lock2_cond_t* cond) { lock2::internal::signal(*cond, /*all=*/false); }

void lock2_cond_broadcast_slow(lock2_cond_t* cond) { lock2::internal::signal(*cond, /*all=*/true); }

int lock2_cond_wait_slow(lock2_cond_t* cond, lock2_mutex_t* mutex, const lock2_waiter_t* waiter, lock2_clock_t clock,
                         const timespec* deadline) {
  using namespace lock2::internal;
  const Deadline until(clock, deadline);
  return until.is_valid() ? wait_on(*cond, PlainLock{*mutex, waiter}, waiter, until, spin_or_sleep) : EINVAL;
}

int lock2_cond_wait_any_slow(lock2_cond_t* cond, void (*unlock)(void*), void* argument, const lock2_waiter_t* waiter,
                             lock2_clock_t clock, const timespec* deadline) {
  using namespace lock2::internal;
  const Deadline until(clock, deadline);
  if (until.is_valid()) return wait_on(*cond, AnyLock{unlock, argument}, waiter, until, spin_or_sleep);
  unlock(argument);
  return EINVAL;
}
