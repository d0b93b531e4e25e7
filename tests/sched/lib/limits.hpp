// Stands in for the library's lib/limits.hpp, with values that a few threads reach in a few steps.
#pragma once

#include <cstdint>

namespace lock2::internal::limits {

inline constexpr unsigned kSleeperBits = 6;
inline constexpr unsigned kLineBits = 1;
inline constexpr std::uint32_t kFirstChunk = 2;

inline constexpr unsigned kTrialMicroseconds = 1;
inline constexpr std::uint32_t kTrialReleases = 2;
inline constexpr unsigned kMostSpinners = 2;

inline constexpr std::uint32_t kCrowd = 2;
inline constexpr std::uint32_t kSmallCrowd = 2;
inline constexpr unsigned kFanOut = 2;
inline constexpr std::uint32_t kMostCondWaiters = 5;
inline constexpr unsigned kSpotBits = 1;

inline constexpr unsigned kGroups = 2;
inline constexpr unsigned kRowsInGroup = 2;
inline constexpr unsigned kRowLength = 2;
inline constexpr unsigned kOverflowLength = 8;
inline constexpr unsigned kWindowLength = 6;

inline constexpr unsigned kMostLosses = 2;

inline constexpr unsigned kOfferBits = 2;
inline constexpr unsigned kBoardBits = 1;

inline constexpr unsigned kRevocationBurst = 2;
inline constexpr unsigned kSuspendedEntries = 3;
inline constexpr unsigned kIdleRecords = 2;
inline constexpr unsigned kScoreToThin = 2;
inline constexpr unsigned kMonitorThreadBits = 4;

}  // namespace lock2::internal::limits
