// The sections that waiters offer to the holders of their mutexes. See combine.cpp.
#pragma once

#include <array>

#include "lib/closure.hpp"
#include "lib/phase.hpp"

namespace lock2::internal {

// One waiter's offer. A small section fits in its first cache line.
struct alignas(128) Offer {
  // Any other state is the token of a mutex, whose holder may claim the offer.
  enum Stage : std::uint64_t {
    kUnused = 0,
    kPrivate = 1,  // Its waiter is filling it in, or is looking at the mutex.
    kMissed = 3,   // The same, and a holder has cleared its bit on the board meanwhile.
    kClaimed = 5,
    kAsleep = 7,  // Claimed, and its waiter has to be woken.
  };

  std::uint64_t state;  // Atomic.

  // The holder answers by ending phase 0. Until then `pending` is the time of the offer, and afterwards it is whether
  // the section has run.
  lock2_phase_t answer;
  Closure<void> section;
};

struct Offers {
  static constexpr unsigned kBits = limits::kOfferBits;
  static constexpr unsigned kBoardBits = limits::kBoardBits;
  static constexpr std::size_t kCount = std::size_t{1} << kBits;

  // A bit for each offer that was made to the mutexes that hash here. It is only a hint.
  struct alignas(128) Board {
    std::array<std::uint64_t, (kCount + 63) / 64> bits;
    std::uint32_t crowd;  // How many offers the last round found, beyond the first.
  };

  std::array<Offer, kCount> all;
  std::array<Board, std::size_t{1} << kBoardBits> boards;
};

}  // namespace lock2::internal
