// Our view of glibc's barrier. glibc's init sets `count` and `shared`, and clears the rest.
#pragma once

#include <pthread.h>

#include <cstdint>

namespace lock2::preload {

// Each of the two counters goes up in steps of kOne. Its lowest bit says that somebody may be asleep on it.
struct [[gnu::may_alias]] Barrier {
  static constexpr std::uint32_t kSleeping = 1;
  static constexpr std::uint32_t kOne = 2;

  [[nodiscard]] bool is_ours() const { return shared == 0; }

  std::uint64_t arrivals;  // Atomic. It is never reset: each `count` of them make a round.
  std::uint32_t count;
  std::uint32_t shared;
  std::uint32_t departures;  // Atomic. The arrivals that will not touch the barrier again. It wraps.
};

inline Barrier& view(pthread_barrier_t* barrier) { return *reinterpret_cast<Barrier*>(barrier); }

static_assert(sizeof(Barrier) <= sizeof(pthread_barrier_t));

}  // namespace lock2::preload
