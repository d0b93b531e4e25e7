// The readings of AArch64's generic timer, in nanoseconds.
#pragma once

#include "platform/platform.hpp"

namespace lock2::platform {

// Firmware is meant to set the frequency, and some leaves it 0. Most such boards have a 24 MHz crystal.
inline constexpr std::uint64_t kAssumedHertz = 24'000'000;

constexpr Nanos ticks_to_nanos(std::uint64_t ticks, std::uint64_t hertz) {
  // Nanoseconds a tick, in fixed point: counters run at anything from 1 MHz to over 1 GHz.
  const std::uint64_t scale = (std::uint64_t{kSecond} << 16) / (hertz != 0 ? hertz : kAssumedHertz);
  return static_cast<Nanos>(static_cast<__uint128_t>(ticks) * scale >> 16);
}

}  // namespace lock2::platform
