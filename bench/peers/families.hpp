// The peers that Debian's C++ packages lack, each where it is installed.
#pragma once

#include <array>
#include <cstdint>
#include <tuple>

#ifdef LOCK2_BENCH_CONDA
#include <folly/SharedMutex.h>
#include <folly/synchronization/DistributedMutex.h>

#include "bench/abseil_locks.hpp"
#endif

extern "C" {
void parking_lot_lock(std::uint8_t* mutex);
void parking_lot_unlock(std::uint8_t* mutex);
}

namespace lock2::bench {

// Behind a direct call, where Rust would inline the fast paths.
struct ParkingLot {
  static constexpr const char* kName = "parking_lot";
  struct Mutex {
    void lock() { parking_lot_lock(&raw); }
    void unlock() { parking_lot_unlock(&raw); }
    std::uint8_t raw = 0;
  };
};

#ifdef LOCK2_BENCH_CONDA

struct NewerAbseil : Abseil {
  static constexpr const char* kName = "abseil-new";
};

struct FollyShared {
  static constexpr const char* kName = "folly";
  using Mutex = folly::SharedMutex;
  using RwLock = folly::SharedMutex;
};

// Its unlock needs what its lock returned. That stays with the thread, as it would in a std::unique_lock.
struct FollyDistributed {
  static constexpr const char* kName = "folly-distributed";
  struct Mutex {
    void lock() { holds[depth++] = raw.lock(); }
    void unlock() { raw.unlock(holds[--depth]); }

    folly::DistributedMutex raw;
    static inline thread_local std::array<decltype(raw.lock()), 2> holds;
    static inline thread_local unsigned depth;
  };
};

using Families = std::tuple<ParkingLot, NewerAbseil, FollyShared, FollyDistributed>;
#else
using Families = std::tuple<ParkingLot>;
#endif

}  // namespace lock2::bench
