// Stands in for the library's lib/limits.hpp, with values that a few threads reach in a few steps.
#pragma once

#include <cstdint>

namespace lock2::internal::limits {

inline constexpr unsigned kBucketBits = 1;
inline constexpr unsigned kSpinLines = 4;
inline constexpr unsigned kReaderBits = 4;
inline constexpr unsigned kRows = 2;
inline constexpr std::uint32_t kFirstChunk = 2;
inline constexpr unsigned kOfferBits = 2;
inline constexpr unsigned kBoardBits = 1;

inline constexpr std::uint32_t kCheckEvery = 4;

inline constexpr unsigned kTrialMicroseconds = 1;
inline constexpr std::uint32_t kTrialReleases = 2;
inline constexpr unsigned kTrialBits = 2;

inline constexpr std::uint32_t kCrowd = 3;
inline constexpr unsigned kRelayWidth = 1;

inline constexpr unsigned kRevocationBurst = 2;
inline constexpr unsigned kSuspendedEntries = 3;
inline constexpr unsigned kIdleRecords = 2;
inline constexpr unsigned kScoreToThin = 2;
inline constexpr unsigned kMonitorThreadBits = 4;

}  // namespace lock2::internal::limits
