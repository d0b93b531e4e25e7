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
#include "lib/policy/turns.hpp"

namespace lock2::internal {

// It leaves each sleep to its caller, so that a thread, a fiber and an event loop can all drive it.
template <Gate G>
class Wait {
 public:
  Wait(G gate, const lock2_waiter_t* waiter, const Deadline& deadline)
      : gate_(gate), deadline_(deadline), event_(&gate_.word()), presence_(gate_.word()), parking_(waiter) {
    if (parking_.is_thread()) turn_ = turn_to_wait(gate_.word(), now_);
  }

  // Returns 0 with the lock, ETIMEDOUT without it, or EINPROGRESS if the caller is to sleep and then call `woke`.
  int step() {
    if (may_spin_ && spin()) return end(/*acquired=*/true);
    for (;;) {
      if (deadline_.has_passed()) return give_up();
      const State seen = look_before_sleep();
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
  Sleep sleep() { return parking_.sleep(sleeps_on_flags() ? asleep_in_.flags : asleep_in_.key, timeout()); }

  void woke(Sleep how) {
    const bool timed_out = how == Sleep::kTimedOut;
    const bool maybe_woken = State::of(gate_.word()).wakeups() != asleep_in_.wakeups();
    has_napped_ = timed_out && nap_ == kNap;
    may_spin_ = how == Sleep::kWoken || (how == Sleep::kChanged && maybe_woken);
    rank_ = may_spin_ ? Rank::kWoken : timed_out ? Rank::kAny : Rank::kNewcomer;
    if (!G::kWakesAll) presence_.note_return(maybe_woken, has_napped_);
  }

  // A lock that is free is taken whatever the time says. If it is held, its release will not count on this waiter.
  int give_up() {
    parking_.leave();
    presence_.leave();
    alert_unlocks(gate_.word());
    if (try_take(gate_, Rank::kAny)) return end(/*acquired=*/true);
    gate_.give_up();
    return end(/*acquired=*/false);
  }

 private:
  // Notices a lock that stays open with no release, because those who go first have left or stopped.
  class IdleWatch {
   public:
    [[nodiscard]] bool is_watching() const { return watching_; }

    bool sees_idle(const Word& word, bool held, Nanos now) {
      const std::uint32_t releases = Pace::of(word).releases;
      if (held || !watching_ || releases != releases_) since_ = now;
      watching_ = !held && (!watching_ || releases == releases_);
      releases_ = releases;
      return watching_ && !is_within(since_, kMoment, now);
    }

   private:
    bool watching_ = false;
    std::uint32_t releases_ = 0;
    Nanos since_ = 0;
  };

  bool spin() {
    SpinCredit credit(this_thread_slot().lock_misses);
    const bool has_credit = credit.allows_spin();
    Spin spin(!has_credit || !parking_.is_thread() ? spin_up_to(has_credit ? kMoment / 4 : 0)
              : turn_ != 0                         ? spin_up_to(turn_ + kSpin)
                                                   : plain_spin());
    // Behind another spinner, a whole turn is too long to spin.
    const unsigned room = rank_ == Rank::kWoken                    ? Waiters::kTickets - 8
                          : turn_ == 0                             ? kMostSpinners
                          : State::of(gate_.word()).has(kSleeping) ? 0
                                                                   : 1;
    if (!has_credit) credit.record(/*won=*/false);
    if (spin.is_off() || !(G::kWakesAll || presence_.spin(room))) return false;
    raise(kContended);
    const bool won = poll(spin);
    now_ = spin.now();
    // A quick win says nothing about long spins.
    if (!won || !parking_.is_thread() || spin.elapsed() > kMoment) credit.record(won);
    count(won ? Counter::kSuccessfulSpins : Counter::kFailedSpins);
    return won;
  }

  // The first spinner takes the lock when it can, and soon asks for it. One that is further back or waits out a turn
  // looks less often, and takes the lock only if it was released for it or lies idle.
  bool poll(Spin& spin) {
    IdleWatch watch;
    Nanos first_since = spin.now();
    for (Nanos interval = 0;;) {
      const unsigned place = presence_.place();
      if (place != 0) first_since = spin.now();
      const Nanos waited = spin.now() - first_since;
      const bool is_due = place == 0 && waited >= turn_;
      const State seen = is_due ? gate_.look(/*is_last=*/false) : State::of(gate_.word());
      const bool competes = is_due && turn_ == 0;
      const bool is_ours = place == 0 && !seen.is_held() && seen.holder() != kFree;
      if (watch.sees_idle(gate_.word(), gate_.access(seen, Rank::kAny) == Access::kHeld, spin.now())) {
        rank_ = std::max(rank_, Rank::kAsker);
        return try_take(gate_, rank_);
      }
      if (gate_.access(seen, rank_) == Access::kOpen && (competes || is_ours)) {
        if (gate_.take(seen)) return true;
      } else if (is_due && (seen.is_held() || seen.holder() == kFree)) {
        const bool asks = waited >= std::max(turn_, kMoment / 2);
        if (asks) rank_ = std::max(rank_, Rank::kAsker);
        raise(gate_.demand(seen) | (asks ? kAsked : 0), seen);
      }
      interval = place != 0 ? place * kPollPerPlace
                 : is_due   ? 0
                            : std::min({turn_ - waited, watch.is_watching() ? kMoment : kSpin, kMoment + waited / 2});
      if (!spin.pause(interval) || (turn_ != 0 && deadline_.has_passed())) return false;
    }
  }

  // Gives those who go first a moment to take a lock that nobody holds, since a sleep on it would need a timer.
  State look_before_sleep() {
    State seen = gate_.look(/*is_last=*/true);
    if (seen.is_held() || (seen.holder() == kFree ? turn_ == 0 : rank_ >= Rank::kWoken)) return seen;
    for (Spin spin(spin_up_to(kMoment)); !seen.is_held() && spin.pause();) seen = gate_.look(/*is_last=*/true);
    if (!seen.is_held()) rank_ = std::max(rank_, Rank::kAsker);
    return seen;
  }

  // Returns false if the state has changed.
  bool prepare_sleep(State seen, Access access) {
    // The nap outlasts a release that missed this waiter and is still in its CPU's store buffer. Later ones see the
    // flag.
    const std::uint32_t flag = G::kWakesAll ? kReadersSleeping : kSleeping;
    nap_ = access == Access::kWithheld ? kGrace : has_napped_ && seen.has(flag) ? 0 : kNap;
    const std::uint32_t deep = nap_ != 0 ? 0 : G::kWakesAll ? kReadersDeep : kDeep;
    const State next = seen.with(flag | deep | gate_.demand(seen));
    if (next != seen && !seen.replace(gate_.word(), next)) return false;
    if (!has_slept_ && !seen.has(kSleeping | kReadersSleeping)) start_turn(platform::spin_clock());

    asleep_in_ = next;
    parking_.prepare(sleeps_on_flags() ? gate_.word().flags : gate_.word().key);
    const bool another_is_awake = !G::kWakesAll && presence_.sleep(seen, /*naps=*/nap_ != 0);
    if (!another_is_awake || nap_ == 0) alert_unlocks(gate_.word());
    if ((G::kWakesAll || parking_.uses_m()) && State::of(gate_.word()).key != next.key) {
      woke(Sleep::kChanged);
      return false;
    }
    if (may_spin_ && has_slept_) count(Counter::kFutileWakeups);
    has_slept_ = true;
    count(Counter::kParks);
    return true;
  }

  // Only the key is sure to change with a release, so that is where any sleep with no timer has to be.
  [[nodiscard]] bool sleeps_on_flags() const { return G::kWakesAll && nap_ != 0; }

  int end(bool acquired) {
    parking_.leave();
    presence_.leave();
    if (acquired && has_slept_) {
      now_ = platform::spin_clock();
      start_turn(now_);
      if (rank_ == Rank::kAny && has_napped_) count(Counter::kRescues);
    }
    note_departure(now_);
    event_.end(acquired);
    return acquired ? 0 : ETIMEDOUT;
  }

  void raise(std::uint32_t flags) { raise(flags, State::of(gate_.word())); }

  // If this loses a race, the next look repeats it.
  void raise(std::uint32_t flags, State seen) {
    if (seen.with(flags) != seen) seen.replace(gate_.word(), seen.with(flags));
  }

  void start_turn(Nanos now) {
    edit_fields<Pace>(gate_.word().pace, [now](Pace& pace) { pace.start_turn(now); });
  }

  G gate_;
  Deadline deadline_;
  WaitEvent event_;
  Presence presence_;
  Parking parking_;
  Nanos now_ = platform::spin_clock();
  Nanos turn_ = 0;  // How long it leaves the holder alone.
  Nanos nap_ = 0;   // The present sleep's timer, or 0.
  State asleep_in_{};
  Rank rank_ = Rank::kNewcomer;
  bool may_spin_ = true;
  bool has_slept_ = false;
  bool has_napped_ = false;  // Its last sleep was a whole nap.
};

// For a deadline that allows no wait: returns 0, ETIMEDOUT or EINVAL. Otherwise returns EINPROGRESS.
template <Gate G>
int try_without_waiting(G& gate, const Deadline& deadline) {
  if (deadline.is_valid() && !deadline.has_passed()) return EINPROGRESS;
  return try_take(gate, Rank::kAny) ? 0 : deadline.is_valid() ? ETIMEDOUT : EINVAL;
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
