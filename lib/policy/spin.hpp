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

// Spins for `limit` at most, and for no longer than the schedule in force.
inline lock2_spin_t spin_up_to(Nanos limit) {
  return {static_cast<std::uint32_t>(std::min<Nanos>(lock2_spin_get().nanoseconds, limit)), 0, 0, 0};
}

inline bool has_default_schedule() { return lock2_spin_get().nanoseconds == kDefaultSpin; }

// The schedule for a waiter that takes no turn.
inline lock2_spin_t plain_spin() {
  lock2_spin_t schedule = lock2_spin_get();
  if (has_default_schedule()) schedule.nanoseconds = kSpin;
  return schedule;
}

// One pass through a schedule: Go's active_spin with procyield, then its passive_spin with osyield.
class Spin {
 public:
  explicit Spin(const lock2_spin_t& schedule, Nanos now = platform::spin_clock()) : left_(schedule), began_(now) {}

  [[nodiscard]] bool is_off() const { return (left_.nanoseconds | left_.rounds | left_.yields) == 0; }
  [[nodiscard]] bool has_yielded() const { return has_yielded_; }
  [[nodiscard]] Nanos now() const { return now_; }
  [[nodiscard]] Nanos elapsed() const { return now_ - began_; }

  // Allows kSpin from now, within the schedule in force.
  void extend() {
    if (has_time()) left_.nanoseconds = std::max(left_.nanoseconds, spin_up_to(elapsed() + kSpin).nanoseconds);
  }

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
      has_yielded_ = true;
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
  Nanos began_;
  Nanos now_ = began_;
  bool has_yielded_ = false;
};

// Between tries at a CAS that many threads are making at once. Without it, each success costs a miss for each of them.
class Backoff {
 public:
  [[nodiscard]] unsigned losses() const { return losses_; }

  // Records a lost CAS, and from the second on waits for a random time that grows with the losses. Returns false.
  bool lose() {
    if (losses_++ == 0) return false;
    Spin spin(spin_up_to(kMoment << 2));
    const Nanos longest = 32 << std::min(losses_, 7U);
    spin.pause(static_cast<Nanos>(spread<16>(static_cast<std::uintptr_t>(spin.now()))) * longest >> 16);
    return false;
  }

 private:
  unsigned losses_ = 0;
};

// Whether a thread's spins have paid lately. They do not where the thread that it waits for needs its CPU, which no
// count of CPUs could tell. Each miss doubles the number of spins that it then skips, and each win quarters it.
class SpinCredit {
 public:
  explicit SpinCredit(Hint<unsigned>& state) : state_(state) {}

  [[nodiscard]] bool is_spent() const { return misses() > 2; }
  [[nodiscard]] bool allows_spin() const { return state_.get() < kSkip; }

  void record_skip() { state_.set(state_.get() - (allows_spin() ? 0 : kSkip)); }
  void record(bool won) {
    const unsigned next = won ? misses() - std::min(misses(), 2U) : std::min(misses() + 1, 14U);
    state_.set(next + (won ? 0 : (1U << next) / 8 * kSkip));
  }

 private:
  static constexpr unsigned kSkip = 16;

  [[nodiscard]] unsigned misses() const { return state_.get() % kSkip; }

  Hint<unsigned>& state_;
};

}  // namespace lock2::internal
