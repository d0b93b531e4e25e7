// A mutex's `pace`: how many releases there have been, and when the present turn began. Only the holder writes it.
// Waiters read it to tell a lock that is changing hands from one whose holder has stalled.
#pragma once

#include <lock2/detail/key.h>

#include "lib/atomic.hpp"
#include "lib/policy/spin.hpp"

namespace lock2::internal {

class Pace {
 public:
  explicit Pace(std::uint32_t& word) : word_(word) {}

  [[nodiscard]] std::uint32_t releases() const { return load<kRelaxed>(word_) / LOCK2_PACE_RELEASE; }
  void reset_releases() { store<kRelaxed>(word_, load<kRelaxed>(word_) % LOCK2_PACE_RELEASE); }

  void start_turn(Nanos now) {
    store<kRelaxed>(word_, releases() * LOCK2_PACE_RELEASE + ticks(now) % LOCK2_PACE_RELEASE);
  }

  [[nodiscard]] bool is_overdue(Nanos now) const {
    return (ticks(now) - load<kRelaxed>(word_)) % LOCK2_PACE_RELEASE > ticks(kLongestTurn / 2);
  }

  // Leaves the holder alone for `turn`, but only while the lock keeps changing hands. Returns whether it did so.
  [[nodiscard]] bool sit_out(Nanos turn) const {
    Spin spin(turn);
    std::uint32_t seen = releases();
    for (Nanos step = kMoment; spin.pause(step); step = std::min(2 * step, 8 * kMoment)) {
      const std::uint32_t before = seen;
      seen = releases();
      if (seen == before) return false;
    }
    return true;
  }

 private:
  // Ticks of 16 µs. The word keeps the low 12 bits of them.
  static constexpr std::uint32_t ticks(Nanos time) { return static_cast<std::uint32_t>(time >> 14); }

  std::uint32_t& word_;
};

}  // namespace lock2::internal
