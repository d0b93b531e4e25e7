// The durations that shape a wait. None of them decides exclusion. See also lib/limits.hpp.
#pragma once

#include "lib/thread_slot.hpp"

namespace lock2::internal {

using platform::kMicrosecond;
using platform::kMillisecond;
using platform::kSecond;

// The default schedule: about the CPU time that a sleep and a wake-up take. It has no osyield, which can give the CPU
// to a busy neighbour for a whole time slice.
inline constexpr std::uint32_t kDefaultSpin = 16 * kMicrosecond;

// A hot thread leaves the holder alone for this many times the schedule's time, while the lock keeps changing hands.
inline constexpr Nanos kSpinsInTurn = 6;

// A spinner looks at the lock once in this time for each spinner ahead of it.
inline constexpr Nanos kPollPerPlace = 200;

// Long enough for a running thread to answer, over a few cache misses.
inline constexpr Nanos kMoment = 2 * kMicrosecond;

// Long enough for a woken thread to start running, if it has a CPU.
inline constexpr Nanos kGrace = 100 * kMicrosecond;

// Running threads may keep a lock from its sleepers for about this long.
inline constexpr Nanos kLongestTurn = 500 * kMicrosecond;

// Far longer than a store stays in a CPU's buffer. It is no shorter than a scheduler tick, so that the kernel need not
// reprogram its clock.
inline constexpr Nanos kNap = 4 * kMillisecond;

// Readers wait this long for a writer that waits for the holder of the upgradable lock.
inline constexpr Nanos kLongestDeferral = 100 * kMillisecond;

// A thread at the turnstile stops waiting for the one ahead after this long.
inline constexpr Nanos kTurnstileTimeout = 100 * kMillisecond;

}  // namespace lock2::internal
