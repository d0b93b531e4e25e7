// The sizes of the library's tables, and the thresholds that a load has to pass. Any value gives correct locks.
// The tests that explore schedules put a file with tiny values first on the include path, so that a short run gets
// past every one of these.
#pragma once

#include <lock2/monitor.h>

#include <cstdint>

namespace lock2::internal::limits {

// Parking.
inline constexpr unsigned kSleeperBits = 9;
inline constexpr unsigned kLineBits = 12;
inline constexpr std::uint32_t kFirstChunk = 64;

// A trial's measurement needs this much time and this many releases.
inline constexpr unsigned kTrialMicroseconds = 200;
inline constexpr std::uint32_t kTrialReleases = 32;

// A waiter that finds this many spinning goes to the turnstile. More would burn CPUs, and pass the lock on no sooner.
inline constexpr unsigned kMostSpinners = 8;

// A broadcast to this many waiters is requeued. Fewer lose more by the extra round of wake-ups than they save. The
// first unlock after it then wakes kFanOut of them, or all if they are no more than kSmallCrowd.
inline constexpr std::uint32_t kCrowd = 8;
inline constexpr std::uint32_t kSmallCrowd = 24;
inline constexpr unsigned kFanOut = 6;
inline constexpr std::uint32_t kMostCondWaiters = 4095;
inline constexpr unsigned kSpotBits = 8;

// The table of read holds. lib/rwlock/readers.hpp says what each is for.
inline constexpr unsigned kGroups = 30;
inline constexpr unsigned kRowsInGroup = 4;
inline constexpr unsigned kRowLength = 8;
inline constexpr unsigned kOverflowLength = 16384;
inline constexpr unsigned kWindowLength = 32;

// A waiter for a mutex or a semaphore asks for hand-offs once it has been woken in vain this many times.
inline constexpr unsigned kMostLosses = 4;

// Combining.
inline constexpr unsigned kOfferBits = 8;
inline constexpr unsigned kBoardBits = 6;

// Monitors. lib/monitor says what each is for.
inline constexpr unsigned kRevocationBurst = 64;
inline constexpr unsigned kSuspendedEntries = 1U << 20;
inline constexpr unsigned kIdleRecords = LOCK2_MONITOR_IDLE_RECORDS;
inline constexpr unsigned kScoreToThin = 64;
inline constexpr unsigned kMonitorThreadBits = 12;

}  // namespace lock2::internal::limits
