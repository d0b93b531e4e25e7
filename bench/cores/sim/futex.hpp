// The simulated kernel's futexes, which lock2 and the models of its peers all sleep on.
#pragma once

#include "platform/platform.hpp"

namespace lock2::cores::sim {

// The clocks differ, so that a time on the wrong one is far off.
inline constexpr platform::Nanos kWallClockLead = 1'000'000 * platform::kSecond;

inline std::uint64_t sleeps;
inline std::uint64_t system_calls;

}  // namespace lock2::cores::sim
