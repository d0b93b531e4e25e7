#pragma once

#include <cstdint>

namespace lock2::cores {

// A linear congruential sequence: the standard's distributions differ between libraries, and take longer.
class Random {
 public:
  Random() = default;
  Random(std::uint64_t seed, unsigned stream) : state_((seed * 1024 + stream + 1) * 0x9e3779b97f4a7c15U) {
    state_ ^= state_ >> 29;
  }

  std::uint32_t below(std::uint32_t bound) {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<std::uint32_t>((state_ >> 32) * bound >> 32);
  }

 private:
  std::uint64_t state_ = 0;
};

}  // namespace lock2::cores
