// How long to spin. Every spin is bounded, so that a spinner cannot keep a lower priority off its CPU.
#pragma once

#include <lock2/spin.h>

#include <algorithm>

#include "lib/policy/tuning.hpp"

namespace lock2::internal {

// Whether `now` is less than `limit` after `start`. A clock that went back, after a move to another CPU, says no.
inline bool is_within(Nanos start, Nanos limit, Nanos now = platform::spin_clock()) {
  return static_cast<std::uint64_t>(now - start) < static_cast<std::uint64_t>(limit);
}

// The time of the schedule in force. Every other spin is in proportion to it.
inline Nanos spin_time() { return lock2_spin_get().nanoseconds; }

// One pass through a schedule: Go's active_spin with procyield, then its passive_spin with osyield.
class Spin {
 public:
  explicit Spin(const lock2_spin_t& schedule, Nanos now = platform::spin_clock()) : left_(schedule), began_(now) {}
  explicit Spin(Nanos time, Nanos now = platform::spin_clock())
      : Spin({static_cast<std::uint32_t>(time), 0, 0, 0}, now) {}

  [[nodiscard]] bool is_off() const { return (left_.nanoseconds | left_.rounds | left_.yields) == 0; }
  [[nodiscard]] bool has_yielded() const { return has_yielded_; }
  [[nodiscard]] Nanos elapsed() const { return now_ - began_; }

  // Waits one round, of `duration` if the schedule goes by time. Returns false if none is left.
  bool pause(Nanos duration = 0);

 private:
  [[nodiscard]] bool has_time() const { return is_within(began_, left_.nanoseconds, now_); }

  lock2_spin_t left_;
  Nanos began_;
  Nanos now_ = began_;
  bool has_yielded_ = false;
};

// Whether a thread's spins have paid lately. They do not where the thread that it waits for needs its CPU, which no
// count of CPUs could tell. Each miss doubles the number of spins that it then skips, and each win halves it.
class SpinCredit {
 public:
  static SpinCredit for_locks() { return SpinCredit(this_thread_slot().lock_credit); }
  static SpinCredit for_events() { return SpinCredit(this_thread_slot().event_credit); }

  [[nodiscard]] bool is_spent() const { return misses() > 2; }
  [[nodiscard]] bool allows_spin() const { return state_.get() < kSkip; }

  // Returns true if this spin is one to skip.
  bool skips() {
    if (allows_spin()) return false;
    state_.set(static_cast<std::uint16_t>(state_.get() - kSkip));
    return true;
  }

  // A win that was not `telling` says nothing about longer spins, and earns nothing.
  void record(bool won, bool is_telling = true) {
    count(won ? Counter::kSuccessfulSpins : Counter::kFailedSpins);
    if (won && !is_telling) return;
    const unsigned next = won ? misses() - std::min(misses(), 1U) : std::min(misses() + 1, 14U);
    state_.set(static_cast<std::uint16_t>(next + (won ? 0 : (1U << next) / 8 * kSkip)));
  }

 private:
  static constexpr unsigned kSkip = 16;

  explicit SpinCredit(Hint<std::uint16_t>& state) : state_(state) {}
  [[nodiscard]] unsigned misses() const { return state_.get() % kSkip; }

  Hint<std::uint16_t>& state_;
};

// Spins until `done()`, and returns whether it came. It is for a lock that a running thread should soon release. Each
// look costs the holder a cache miss, so the looks come further and further apart. It allows for that many `holders` in
// a row.
template <class Done>
bool spin_for_holder(Done done, unsigned holders = 1) {
  SpinCredit credit = SpinCredit::for_locks();
  lock2_spin_t schedule = lock2_spin_get();
  schedule.nanoseconds *= holders;
  Spin spin(schedule);
  if (spin.is_off() || credit.skips()) return false;
  bool won = done();
  while (!won && spin.pause(spin.elapsed() / 4)) won = done();
  credit.record(won && !spin.has_yielded(), /*is_telling=*/spin.elapsed() > kMoment);
  return won;
}

// The same for a wait for work, which looks once in `interval()`. It is shorter, because the thread that would bring
// the work may need this CPU. But after misses that thread is probably asleep, and the spin has to outlast its wake-up.
// `others` more threads have to act first, each of which adds to the time.
template <class Done, class Interval>
bool spin_for_event(Done done, std::uint32_t others, Interval interval) {
  SpinCredit credit = SpinCredit::for_events();
  const Nanos time = spin_time();
  if (time == 0 || credit.skips()) return false;
  Spin spin((credit.is_spent() ? time * 5 / 2 : time / 3) + time / 8 * std::min(others, 128U));
  bool won = done();
  while (!won && spin.pause(interval())) won = done();
  credit.record(won);
  return won;
}

template <class Done>
bool spin_for_event(Done done) {
  return spin_for_event(done, 0, [] { return Nanos{0}; });
}

}  // namespace lock2::internal
