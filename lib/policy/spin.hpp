// How long to spin. Every spin is bounded, so that a spinner cannot keep a lower priority off its CPU.
#pragma once

#include <lock2/spin.h>

#include <algorithm>
#include <bit>

#include "lib/policy/tuning.hpp"

namespace lock2::internal {

// Whether `now` is less than `limit` after `start`. A clock that went back, after a move to another CPU, says no.
inline bool is_within(Nanos start, Nanos limit, Nanos now = platform::spin_clock()) {
  return static_cast<std::uint64_t>(now - start) < static_cast<std::uint64_t>(limit);
}

// Spins for `limit` at most, and for no longer than the schedule in force.
inline lock2_spin_t spin_up_to(Nanos limit) {
  return {static_cast<std::uint32_t>(std::min<Nanos>(lock2_spin_get().nanoseconds, limit)), 0, 0, 0};
}

// The schedule for a waiter that takes no turn.
inline lock2_spin_t plain_spin() {
  lock2_spin_t schedule = lock2_spin_get();
  if (schedule.nanoseconds == kDefaultSpin) schedule.nanoseconds = kSpin;
  return schedule;
}

// One pass through a schedule: Go's active_spin with procyield, then its passive_spin with osyield.
class Spin {
 public:
  explicit Spin(const lock2_spin_t& schedule) : left_(schedule) {}

  [[nodiscard]] bool is_off() const { return (left_.nanoseconds | left_.rounds | left_.yields) == 0; }
  [[nodiscard]] Nanos now() const { return now_; }
  [[nodiscard]] Nanos elapsed() const { return now_ - began_; }

  // Waits one round, of `duration` if the schedule goes by time. Returns false if none is left.
  bool pause(Nanos duration = 0) {
    if (has_time()) {
      const Nanos from = now_;
      do {
        platform::procyield(1);
        now_ = platform::spin_clock();
      } while (has_time() && is_within(from, duration, now_));
      return true;
    }
    if (left_.rounds != 0) {
      --left_.rounds;
      platform::procyield(left_.pauses);
    } else if (left_.yields != 0) {
      --left_.yields;
      platform::osyield();
    } else {
      return false;
    }
    now_ = platform::spin_clock();
    return true;
  }

 private:
  [[nodiscard]] bool has_time() const { return is_within(began_, left_.nanoseconds, now_); }

  lock2_spin_t left_;
  Nanos began_ = platform::spin_clock();
  Nanos now_ = began_;
};

// Whether a thread's spins have paid lately. They do not where the thread that it waits for needs its CPU, which no
// count of CPUs could tell. After a few misses in a row it spins ever more rarely, until it wins again.
class SpinCredit {
 public:
  explicit SpinCredit(Hint<unsigned>& misses) : misses_(misses) {}

  [[nodiscard]] bool is_spent() const { return misses_.get() > 2; }
  [[nodiscard]] bool allows_spin() const {
    return !is_spent() || std::has_single_bit(misses_.get()) || misses_.get() % 2048 == 0;
  }
  void record(bool won) { misses_.set(won ? 0 : misses_.get() + 1); }

 private:
  Hint<unsigned>& misses_;
};

}  // namespace lock2::internal
