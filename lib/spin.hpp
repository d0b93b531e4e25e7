// The ways to wait without a wake-up. Each is bounded, so that a spinner cannot keep a lower priority off its CPU.
#pragma once

#include <lock2/spin.h>

#include "lib/tuning.hpp"

namespace lock2::internal {

// The schedule in force, less the active part if the process has one CPU.
lock2_spin_t usable_schedule();

// Time on the spin clock. A reading from before the start, after a move to another CPU, counts as very late.
class Stopwatch {
 public:
  Stopwatch() = default;
  explicit Stopwatch(Nanos start) : start_(start) {}

  [[nodiscard]] bool within(Nanos limit) const {
    return static_cast<std::uint64_t>(platform::spin_clock() - start_) < static_cast<std::uint64_t>(limit);
  }

 private:
  Nanos start_ = platform::spin_clock();
};

// Tests `done` after each pause, for at most `limit`. Returns whether it came true.
template <class Predicate>
bool poll_for(Nanos limit, Predicate done) {
  if (limit == 0) return false;
  const Stopwatch stopwatch;
  do {
    platform::procyield(1);
    if (done()) return true;
  } while (stopwatch.within(limit));
  return false;
}

// `limit`, or less if the schedule spins for less, or 0 unless it spins by time.
inline Nanos allowed_spin(const lock2_spin_t& schedule, Nanos limit) {
  return schedule.nanoseconds < limit ? Nanos{schedule.nanoseconds} : limit;
}

// One pass through a schedule: active_spin with procyield, then passive_spin with osyield.
class Spin {
 public:
  explicit Spin(const lock2_spin_t& schedule) : left_(schedule) {}

  static bool is_off(const lock2_spin_t& schedule) {
    return schedule.nanoseconds == 0 && schedule.rounds == 0 && schedule.yields == 0;
  }

  // Waits one round, or returns false if there is none left.
  bool next();

  [[nodiscard]] bool within(Nanos limit) const { return stopwatch_.within(limit); }

 private:
  lock2_spin_t left_;
  Stopwatch stopwatch_;
};

// Waits for another thread to finish a few steps: by spinning at first, then in naps that let it run.
class Retry {
 public:
  // Spins one round, or returns false once that is no longer worth it.
  bool spin();
  void pause();

 private:
  Stopwatch stopwatch_;
  Nanos nap_ = kFirstRetryNap;
};

template <class Predicate>
void retry_until(Predicate done) {
  if (done()) return;
  for (Retry retry; !done();) retry.pause();
}

}  // namespace lock2::internal
