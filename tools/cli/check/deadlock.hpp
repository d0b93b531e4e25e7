// Finds threads that are waiting for each other now, by watching their records from outside.
#pragma once

#include <chrono>

#include "tools/cli/check/lock_order.hpp"

namespace lock2::cli {

// A thread that relocks its own mutex may be using it as a semaphore, which another thread is about to unlock.
inline constexpr std::chrono::milliseconds kRelockPatience{1000};

class DeadlockWatch {
 public:
  explicit DeadlockWatch(const record::CheckRecording& recording) : recording_(recording) {}

  // Returns a cycle among the threads that have been in the same lock call since the last look, or nothing. Where a
  // reader waits behind a waiting writer, that writer's `held` has no lock.
  Cycle look();

 private:
  using Clock = std::chrono::steady_clock;

  struct Sighting {
    std::uint64_t wait = 0;
    Clock::time_point since;
  };

  const record::CheckRecording& recording_;
  std::vector<Sighting> sightings_;
  Clock::time_point next_look_;
};

}  // namespace lock2::cli
