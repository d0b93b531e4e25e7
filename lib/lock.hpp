// The slow path of every lock: Go's lock2, after its speculative CAS has failed.
//
//   1. Poll briefly. Any number of threads may.
//   2. One newcomer at a time spins on, through procyield and osyield, and soon asks for the next release.
//   3. Join the line of Ms. All but the oldest, the head, sleep.
//   4. The head spins and asks as the spinner does, and outranks it. Then it asks to be woken, sleeps, and repeats.
//
// A hot thread skips 1 and 2, and as the head first leaves the holder alone for a turn.
#pragma once

#include <cerrno>
#include <utility>

#include "lib/contention.hpp"
#include "lib/place.hpp"

namespace lock2::internal {

template <Gate G>
class Wait {
 public:
  Wait(G gate, const lock2_waiter_t* waiter, const Deadline& deadline, Contention& contention,
       const lock2_spin_t& schedule)
      : gate_(gate),
        deadline_(deadline),
        contention_(contention),
        schedule_(schedule),
        turn_(schedule.nanoseconds <= kBriefPoll ? 0 : contention.turn()),
        place_(gate, waiter, turn_ != 0, contention.in_herd()) {}

  // Returns false at the deadline, or in a forked child, where the wait must start again.
  bool run() {
    // The hook belongs to a thread, and a fiber may come back on another.
    const bool hooked = place_.m().is_thread();
    platform::AbandonHook hook;
    if (hooked) platform::push_abandon_hook(hook, abandon, this);
    const bool yielding = contention_.yields() && (load<kRelaxed>(gate_.list().flags()) & kCalled) != 0;
    const bool acquired = (!yielding && spin_as_newcomer()) || wait_in_line(yielding);
    if (hooked) platform::pop_abandon_hook(hook);
    return acquired;
  }

 private:
  bool spin_as_newcomer() {
    if (turn_ != 0 || Spin::is_off(schedule_)) return false;
    set_may_be_spinner(true);
    const bool we_spin = gate_.list().try_hold(kSpinner);
    const bool acquired = we_spin && spin([this](const Spin& spin) { return try_as_spinner(spin); });
    if (we_spin) stop_spinning();
    has_spun_ = we_spin;
    set_may_be_spinner(false);
    return acquired;
  }

  bool try_as_spinner(const Spin& spin) {
    const bool asks = gate_.traits().asking != Asking::kNever && !spin.within(kColdPatience);
    if (gate_.try_take(asks ? Rank::kAskingSpinner : Rank::kNewcomer)) return true;
    std::uint32_t& flags = gate_.list().flags();
    if (asks && (load<kRelaxed>(flags) & kSpinnerWants) == 0) change<kRelaxed>(flags, 0, kSpinnerWants);
    return false;
  }

  bool wait_in_line(bool yielding) {
    if (place_.m().is_orphan()) return false;
    place_.join(yielding);
    for (bool woken = false;;) {
      if (place_.check_in() && (spin_as_head() || arm_and_try())) return true;
      if (woken) count(Counter::kFutileWakeups);
      woken = place_.m().park(place_.next_nap(deadline_));
      has_spun_ = false;
      has_slept_ = true;
      if (place_.m().is_orphan()) return false;
      if (deadline_.has_passed()) break;
      if (woken ? try_with_batch() : place_.try_after_nap()) return true;
    }
    // A lock that is free is taken whatever the time says, and whoever is ahead.
    if (place_.try_after_nap() || place_.try_acquire(Rank::kAboveAll)) return true;
    place_.leave();
    return false;
  }

  bool spin_as_head() {
    if (turn_ != 0 && this_thread_slot().lock_spins.allows_spin()) return wait_out_turn();
    if (place_.try_acquire()) return true;
    // A starving head keeps its ask in its sleep, so spinning would gain it nothing.
    if (has_spun_ || Spin::is_off(schedule_) || place_.is_starving()) return false;
    return spin([this](const Spin& spin) {
      if (!spin.within(kColdPatience)) place_.ask();
      return place_.try_acquire();
    });
  }

  // A hot holder is between two sections half of the time. Taking the lock then would only start a tug of war, so
  // a hot head takes it only when it stays open: because the holder has left, or has reserved it.
  bool wait_out_turn() {
    const auto acquire_if_idle = [this](Nanos proof) {
      const std::uint32_t& key = gate_.list().key();
      const std::uint32_t seen = load<kRelaxed>(key);
      const auto has_moved = [&] { return load<kRelaxed>(key) != seen; };
      return gate_.is_open(Rank::kHead) && !poll_for(proof, has_moved) && place_.try_acquire();
    };
    const Nanos gap = std::exchange(turn_, 0) / kLooks;
    const Nanos turn = has_slept_ ? kTurnAfterSleep : gap * kLooks;
    for (const Stopwatch stopwatch; !place_.is_hurried();) {
      poll_for(gap, [] { return false; });
      if (!stopwatch.within(turn) || deadline_.has_passed()) break;
      if (!acquire_if_idle(kIdleProof)) continue;
      contention_.cool();
      return true;
    }
    return spin([&](const Spin& /*spin*/) {
      place_.ask();
      return acquire_if_idle((load<kRelaxed>(gate_.list().key()) & kReserved) != 0 ? 0 : kIdleProof);
    });
  }

  // A post to a waiter that is not the head means that it was woken along with the head.
  bool try_with_batch() { return !place_.m().is_head() && poll(); }

  // The poll outlasts an unlock that is between its load and its store, unless that thread has lost its CPU.
  bool arm_and_try() {
    place_.arm();
    return poll();
  }

  bool poll() {
    const auto try_acquire = [this] { return place_.try_acquire(); };
    return try_acquire() || poll_for(allowed_spin(schedule_, kBriefPoll), try_acquire);
  }

  template <class Attempt>
  bool spin(Attempt attempt) {
    lock2_spin_t schedule = schedule_;
    // A thread woken from a condition finds the lock held by its waker, whose CPU it may well have taken.
    if (contention_.just_woken() || !this_thread_slot().lock_spins.allows_spin()) {
      schedule.nanoseconds = static_cast<std::uint32_t>(allowed_spin(schedule, kFewSteps));
    }
    bool acquired = false;
    Spin spin(schedule);
    while (!acquired && spin.next()) acquired = attempt(spin);
    // What a brief spin would have won too says nothing for a long one, unless it ends a turn.
    if (!acquired || contention_.turn() != 0 || !spin.within(kFewSteps)) this_thread_slot().lock_spins.record(acquired);
    count(acquired ? Counter::kSuccessfulSpins : Counter::kFailedSpins);
    return acquired;
  }

  void stop_spinning() { change<kRelaxed>(gate_.list().flags(), kSpinner | kSpinnerWants, 0); }

  void set_may_be_spinner(bool may_be) {
    LOCK2_COMPILER_FENCE();
    may_be_spinner_ = may_be;
    LOCK2_COMPILER_FENCE();
  }

  static void abandon(void* argument) {
    Wait& wait = *static_cast<Wait*>(argument);
    if (wait.may_be_spinner_) wait.stop_spinning();
    wait.place_.abandon();
  }

  G gate_;
  const Deadline& deadline_;
  Contention& contention_;
  lock2_spin_t schedule_;
  Nanos turn_;
  bool may_be_spinner_ = false;
  bool has_slept_ = false;
  bool has_spun_ = false;  // Since it last slept.
  Place<G> place_;
};

template <Gate G>
bool poll_briefly(G gate, Nanos limit) {
  const auto try_take = [gate] { return gate.try_take(Rank::kNewcomer); };
  return try_take() || poll_for(limit, try_take);
}

template <Gate G>
bool wait(G gate, const lock2_waiter_t* waiter, const Deadline& deadline, Contention& contention,
          const lock2_spin_t& schedule) {
  for (Retry retry;; retry.pause()) {
    const bool acquired = gate.list().adopt() ? Wait<G>(gate, waiter, deadline, contention, schedule).run()
                                              : gate.try_take(Rank::kAboveAll);
    if (acquired || deadline.has_passed()) return acquired;
  }
}

// Returns 0 with the lock, or ETIMEDOUT or EINVAL without it. Does not touch the lock after leaving its line.
template <Gate G>
int lock2(G gate, const lock2_waiter_t* waiter, const Deadline& deadline) {
  if (!deadline.is_valid() || deadline.has_passed()) {
    if (gate.try_take(Rank::kAboveAll)) return 0;
    return deadline.is_valid() ? ETIMEDOUT : EINVAL;
  }
  lock2_spin_t schedule = usable_schedule();
  // A fiber sleeps for next to nothing, and its spinning may keep the holder off their shared thread.
  if (waiter != nullptr) {
    const Nanos limit = this_thread_slot().lock_spins.allows_spin() ? kBriefPoll : 0;
    schedule = {static_cast<std::uint32_t>(allowed_spin(schedule, limit)), 0, 0, 0};
  }
  Contention contention(&gate.list().word());
  if (gate.list().is_empty(gate.traits().line)) contention.try_turn_if_due();
  const bool polled =
      contention.turn() == 0 && !contention.yields() && poll_briefly(gate, allowed_spin(schedule, kBriefPoll));
  if (waiter != nullptr) this_thread_slot().lock_spins.record(polled);
  const bool acquired = polled || wait(gate, waiter, deadline, contention, schedule);
  contention.end(acquired, polled);
  return acquired ? 0 : ETIMEDOUT;
}

}  // namespace lock2::internal
