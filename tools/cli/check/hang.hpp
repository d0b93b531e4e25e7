// Finds the processes in which no thread can go on: each waits with no timeout for something that only another of them
// could do. Unlike a ring, that needs no holders, so it covers semaphores, conditions and barriers too.
#pragma once

#include <chrono>
#include <functional>

#include "tools/cli/shared/snapshot.hpp"

namespace lock2::cli {

// A wait with no deadline may begin with sleeps that have a timer, which together last a little over 100 ms. So a state
// that may be the start of a hang gets several looks.
inline constexpr int kLaterLooks = 5;
inline constexpr std::chrono::milliseconds kTimeBetweenLooks{100};

// Among the processes of these fresh snapshots. `look_again` takes a new one.
std::vector<pid_t> find_hangs(std::vector<Snapshot> snapshots, const std::function<Snapshot(pid_t)>& look_again);

}  // namespace lock2::cli
