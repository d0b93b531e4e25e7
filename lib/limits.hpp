// The sizes of the library's tables, and the thresholds that a load has to pass. Any value gives correct locks.
// The tests that explore schedules put a file with tiny values first on the include path, so that a short run gets
// past every one of these.
#pragma once

#include <lock2/monitor.h>

#include <cstdint>

namespace lock2::internal::limits {

// The commons.
inline constexpr unsigned kBucketBits = 8;
inline constexpr unsigned kSpinLines = 1024;
inline constexpr unsigned kReaderBits = 12;
inline constexpr unsigned kRows = 256;
inline constexpr std::uint32_t kFirstChunk = 64;
inline constexpr unsigned kOfferBits = 8;
inline constexpr unsigned kBoardBits = 6;

// An unlock looks at the clock once in this many releases.
inline constexpr std::uint32_t kCheckEvery = 128;

// A trial's measurement needs this much time and this many releases.
inline constexpr unsigned kTrialMicroseconds = 100;
inline constexpr std::uint32_t kTrialReleases = 128;
inline constexpr unsigned kTrialBits = 8;

// A broadcast to this many waiters is relayed. For fewer that does not pay: a barrier of 8 takes a third longer.
inline constexpr std::uint32_t kCrowd = 12;

// How many waiters a relay keeps on their way at once.
inline constexpr unsigned kRelayWidth = 16;

// Monitors. lib/monitor says what each is for.
inline constexpr unsigned kRevocationBurst = 64;
inline constexpr unsigned kSuspendedEntries = 1U << 20;
inline constexpr unsigned kIdleRecords = LOCK2_MONITOR_IDLE_RECORDS;
inline constexpr unsigned kScoreToThin = 64;
inline constexpr unsigned kMonitorThreadBits = 12;

}  // namespace lock2::internal::limits
