// The policy that counts traffic: every thread has a core of its own, and cache lines take time to move.
#pragma once

#include <bitset>
#include <unordered_map>

#include "sim/machine.hpp"

namespace sim {

struct Traffic {
  std::uint64_t acquisitions = 0;
  std::uint64_t writes = 0;  // To the lock's line, failed CASes included.
  std::uint64_t wakeups = 0;
  Nanos spinning = 0;  // Summed over the long spinners.
  std::size_t most_spinners = 0;
};

class Multicore : public Policy {
 public:
  // A waiter that has paused for this long since it came or woke is a long spinner.
  static constexpr Nanos kLongSpin = kMicrosecond;

  Multicore();

  void charge(const Step& step) override;
  Thread* pick() override;

  void watch(const void* lock) { watched_ = line_of(lock); }

  // The running thread has got the lock.
  void acquired();

  Traffic traffic;

 private:
  struct Line {
    std::bitset<kMaxThreads> holders;
    Nanos busy_until = 0;
  };

  static std::uintptr_t line_of(const void* at) { return reinterpret_cast<std::uintptr_t>(at) / 64; }

  Nanos cost_of(const Step& step);
  Nanos access(const void* at, bool writes);
  Nanos spin(Nanos duration);
  void stop_spinning();

  std::unordered_map<std::uintptr_t, Line> lines_;
  std::uintptr_t watched_ = 0;
  std::array<Nanos, kMaxThreads> paused_{};
  std::bitset<kMaxThreads> long_spinners_;
};

}  // namespace sim
