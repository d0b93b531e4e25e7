// The slow path of every lock: Go's lock2, after its speculative CAS has failed. A waiter spins, then sleeps, and when
// woken starts again.
//
// It gets the lock only by its own CAS, and until then owns nothing that another thread needs. So it may stop, or be
// jumped out of, at any instruction.
#pragma once

#include <cerrno>

#include "lib/core/gate.hpp"
#include "lib/core/park.hpp"
#include "lib/core/presence.hpp"
#include "lib/deadline.hpp"
#include "lib/events.hpp"
#include "lib/policy/plan.hpp"
#include "lib/policy/poll.hpp"

namespace lock2::internal {

// It leaves each sleep to its caller, so that a thread, a fiber and an event loop can all drive it.
template <Gate G>
class Wait {
 public:
  Wait(G gate, const lock2_waiter_t* waiter, const Deadline& deadline)
      : gate_(gate),
        deadline_(deadline),
        event_(&word()),
        presence_(word()),
        parking_(waiter),
        plan_(word(), parking_.is_thread(), now_) {}

  // Returns 0 with the lock, ETIMEDOUT without it, or EINPROGRESS if the caller is to sleep and then call `woke`.
  int step() {
    if ((!has_slept_ || was_called()) && spin()) return end(/*acquired=*/true);
    for (;;) {
      if (deadline_.has_passed()) return give_up();
      const State seen = last_look();
      // The lock was held when it prepared to sleep, so this hand-off may be meant for it.
      if (seen.holder() == kHandedOff && asleep_in_.is_held()) promote(Rank::kWoken);
      const Access access = gate_.access(seen, rank_);
      if (access == Access::kOpen) {
        if (gate_.take(seen)) return end(/*acquired=*/true);
      } else if (prepare_sleep(seen, access)) {
        return EINPROGRESS;
      }
    }
  }

  [[nodiscard]] Timeout timeout() const { return nap_ == 0 ? deadline_.timeout() : deadline_.or_after(nap_); }
  Parking& parking() { return parking_; }

  // With no memory for an M nobody can wake it, so it sleeps for kGrace and reports a timeout.
  Sleep sleep() {
    const bool has_no_m = parking_.uses_m() && !parking_.is_in_line();
    const Sleep how = parking_.sleep(on_flags_ ? asleep_in_.flags : asleep_in_.key, timeout());
    return has_no_m ? Sleep::kTimedOut : how;
  }

  void woke(Sleep how) {
    now_ = platform::spin_clock();
    // A wake-up that came before it was asleep shows only in the count.
    const bool saw_wakeup = State::of(word()).wakeups() != asleep_in_.wakeups();
    was_woken_ = how == Sleep::kWoken || (how == Sleep::kChanged && was_woken_);
    has_napped_ = how == Sleep::kTimedOut && nap_ == kNap;
    const bool is_expected = how == Sleep::kWoken || saw_wakeup;
    rank_ = how == Sleep::kTimedOut ? Rank::kAny : is_expected ? Rank::kWoken : Rank::kNewcomer;
    if (G::kHasFirstSleeper && on_flags_) promote(Rank::kFirst);
    if (!G::kWakesAll && has_napped_) presence_.note_whole_nap(saw_wakeup);
  }

  // Stops waiting, but still takes the lock if nobody holds it. It first leaves the counts and alerts any unlock in
  // progress, so that no release relies on this waiter to take the lock.
  int give_up() {
    parking_.leave();
    presence_.leave();
    alert_unlocks(word());
    if (try_take(gate_, Rank::kAny)) return end(/*acquired=*/true);
    State::update(word(), [](State seen) { return seen.without(kAsked); });
    gate_.give_up();
    return end(/*acquired=*/false);
  }

 private:
  using Role = Presence::Role;

  [[nodiscard]] Word& word() const { return gate_.word(); }

  [[nodiscard]] bool was_called() const { return rank_ == Rank::kWoken || rank_ == Rank::kFirst; }

  bool spin() {
    Spin spin(plan_.begin_spin(word(), was_woken_), now_);
    if (spin.is_off()) return false;
    parking_.leave();
    const State seen = State::of(word());
    raise(seen, kContended);
    bool won = poll_briefly(spin);
    if (!won) {
      if (!G::kWakesAll && !presence_.spin(plan_.most_spinners(was_woken_, seen.has(kSleeping)))) return false;
      won = poll(spin);
    }
    now_ = spin.now();
    plan_.end_spin(won && !spin.has_yielded(), spin.elapsed());
    return won;
  }

  // While nobody queues, a short wait needs no ticket. Taking one would delay this thread enough to make the next wait
  // too: with slow cache lines, that cost two threads a quarter of their throughput.
  bool poll_briefly(Spin& spin) {
    while (plan_.turn() == 0 && spin.elapsed() < kBriefSpin && Waiters::of(word()).spinners() == 0) {
      const State seen = gate_.look(/*is_last=*/false);
      if (gate_.access(seen, rank_) == Access::kOpen) return gate_.take(seen);
      if (!spin.pause()) break;
    }
    return false;
  }

  bool poll(Spin& spin) {
    Poll poll(plan_.turn(), spin.now(), /*is_one_of_many=*/G::kWakesAll);
    LocalSpin local(word(), presence_.ticket());
    for (;;) {
      const auto [ahead, is_followed] = presence_.place();
      poll.see_queue(spin.now(), ahead, is_followed);
      const State seen = poll.is_due() ? gate_.look(/*is_last=*/false) : State::of(word());
      poll.see_lock(gate_.access(seen, Rank::kAny) == Access::kHeld, Pace::of(word()).releases, seen.readers());
      if (poll.sees_phase_move()) spin.extend();
      if (poll.sees_idle()) return try_take(gate_, promote(Rank::kAsker));
      if (poll.sees_stall(plan_.patience())) {
        note_stall(word());
        return false;
      }
      if (gate_.access(seen, rank_) == Access::kOpen && (poll.competes() || (poll.is_first() && seen.is_kept()))) {
        if (gate_.take(seen)) return true;
      } else if (poll.is_due() && !seen.is_kept()) {
        if (poll.asks()) promote(Rank::kAsker);
        raise(seen, gate_.demand(seen) | (poll.asks() ? kAsked : 0));
      }
      const bool goes_on = poll.is_first() ? spin.pause(poll.interval()) : local.wait(spin, poll.interval());
      if (!goes_on || (plan_.turn() != 0 && deadline_.has_passed())) return false;
    }
  }

  // If the lock is free but another thread has the better claim, waits up to kMoment for that thread to take it. To
  // sleep on a lock that nobody holds would need a short timer, since no release is coming.
  State last_look() {
    State seen = gate_.look(/*is_last=*/true);
    if (seen.is_held() || (seen.is_kept() ? rank_ >= Rank::kWoken : plan_.turn() == 0)) return seen;
    for (Spin spin(spin_up_to(kMoment)); !seen.is_held() && spin.pause();) seen = gate_.look(/*is_last=*/true);
    if (!seen.is_held()) promote(Rank::kAsker);
    return seen;
  }

  // Whether it is to be the first sleeper. There is normally one at a time, but one that will ask for a hand-off may
  // join another that has not asked.
  [[nodiscard]] bool sleeps_first(State seen) const {
    const bool is_next_to_ask =
        plan_.asks_in_sleep() && Waiters::of(word()).spinners() <= 1 && (rank_ == Rank::kAsker || !seen.has(kAsked));
    return plan_.sleeps_first(word(), was_woken_) && (is_next_to_ask || presence_.may_sleep_first());
  }

  // Returns false if the state has changed.
  bool prepare_sleep(State seen, Access access) {
    // The nap outlasts a release that missed this waiter and is still in its CPU's store buffer. Later ones see it.
    const std::uint32_t own_flag = G::kWakesAll ? kReadersSleeping : kSleeping;
    nap_ = access == Access::kWithheld ? kGrace : has_napped_ && seen.has(own_flag) ? 0 : kNap;
    const bool is_first = G::kHasFirstSleeper && nap_ == kNap && sleeps_first(seen);
    // Only the key is sure to change with a release, so that is where any sleep with no timer has to be.
    on_flags_ = nap_ != 0 && (G::kWakesAll || is_first);
    asleep_in_ = seen.with(own_flag | gate_.demand(seen));
    if (nap_ == 0) asleep_in_ = asleep_in_.with(G::kWakesAll ? kReadersDeep : kDeep);
    if (is_first) asleep_in_ = asleep_in_.with(kReadersSleeping | (plan_.asks_in_sleep() ? kAsked : 0));
    if (asleep_in_ != seen && !seen.replace(word(), asleep_in_)) return false;
    if (!has_slept_ && !seen.has(kSleeping | kReadersSleeping)) start_turn(word(), now_);

    parking_.prepare(on_flags_ ? word().flags : word().key);
    const Role role = is_first ? Role::kFirstSleeper : nap_ != 0 ? Role::kNapper : Role::kDeepSleeper;
    const bool another_is_awake = !G::kWakesAll && presence_.sleep(seen, role);
    if (!another_is_awake || role != Role::kNapper) alert_unlocks(word());
    if ((on_flags_ || parking_.uses_m()) && State::of(word()).key != seen.key) {
      woke(Sleep::kChanged);
      return false;
    }
    if (std::exchange(has_slept_, true) && was_called()) count(Counter::kFutileWakeups);
    count(Counter::kParks);
    return true;
  }

  int end(bool acquired) {
    parking_.leave();
    presence_.leave();
    if (acquired && has_slept_) {
      start_turn(word(), now_);
      if (has_napped_) count(Counter::kRescues);
    }
    note_departure(now_);
    event_.end(acquired);
    return acquired ? 0 : ETIMEDOUT;
  }

  Rank promote(Rank rank) { return rank_ = std::max(rank_, rank); }

  // If this loses a race, the next look repeats it.
  void raise(State seen, std::uint32_t flags) {
    if (seen.with(flags) != seen) seen.replace(word(), seen.with(flags));
  }

  G gate_;
  Deadline deadline_;
  WaitEvent event_;
  Presence presence_;
  Parking parking_;
  Nanos now_ = platform::spin_clock();
  Plan plan_;
  Rank rank_ = Rank::kNewcomer;
  bool has_slept_ = false;
  bool was_woken_ = false;
  bool has_napped_ = false;  // Its last sleep was a whole nap.

  // The present sleep.
  State asleep_in_{};
  Nanos nap_ = 0;  // Its timer, or 0.
  bool on_flags_ = false;
};

// For a deadline that allows no wait: returns 0, ETIMEDOUT or EINVAL. Otherwise returns EINPROGRESS.
template <Gate G>
int try_without_waiting(G& gate, const Deadline& deadline) {
  if (deadline.is_valid() && !deadline.has_passed()) return EINPROGRESS;
  if (try_take(gate, Rank::kAny)) return 0;
  gate.give_up();
  return deadline.is_valid() ? ETIMEDOUT : EINVAL;
}

// Returns 0 with the lock, or ETIMEDOUT or EINVAL without it.
template <Gate G>
int lock2(G gate, const lock2_waiter_t* waiter, const Deadline& deadline) {
  int result = try_without_waiting(gate, deadline);
  if (result != EINPROGRESS) return result;
  Wait<G> wait(gate, waiter, deadline);
  while ((result = wait.step()) == EINPROGRESS) wait.woke(wait.sleep());
  return result;
}

}  // namespace lock2::internal
