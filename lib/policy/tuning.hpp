// The durations and counts that shape a wait for a lock. None of them decides exclusion. See also lib/limits.hpp.
#pragma once

#include "lib/thread_slot.hpp"

namespace lock2::internal {

using platform::kMicrosecond;
using platform::kMillisecond;
using platform::kSecond;

// The default schedule. Only a turn uses all of its time. It has no osyield, which can give the CPU to a hog for a
// whole time slice: that doubles the p99 wait behind four of them.
inline constexpr std::uint32_t kDefaultSpin = 200 * kMicrosecond;

// About what sleeping and being woken would cost instead.
inline constexpr Nanos kSpin = 20 * kMicrosecond;

// A spinner gives up if one section lasts this long, which is about the CPU time that a sleep and a wake-up take.
inline constexpr Nanos kLongestSection = 12 * kMicrosecond;

// Long enough for a short section to end, and the lock's cache line to move twice.
inline constexpr Nanos kBriefSpin = 500;

// Long enough for a running thread to answer, over a few cache misses.
inline constexpr Nanos kMoment = 2 * kMicrosecond;

// Long enough for a woken thread to start running, if it has a CPU.
inline constexpr Nanos kGrace = 100 * kMicrosecond;

// A sleeper's one timer. It is no shorter than a scheduler tick, so that the kernel need not reprogram its clock.
inline constexpr Nanos kNap = 4 * kMillisecond;

// A spinner of `run` looks at the lock once in this time for each spinner ahead of it.
inline constexpr Nanos kPollPerPlace = 200;

// A longer queue would burn more CPUs, and pass the lock on no sooner.
inline constexpr unsigned kMostSpinners = 16;

// Running threads may keep the lock from sleepers for this long.
inline constexpr Nanos kLongestTurn = 500 * kMicrosecond;

}  // namespace lock2::internal
