// The least that a lock can cost one thread: a compare-and-swap, and a store.
#pragma once

#include <atomic>

namespace lock2::bench {

struct FloorMutex {
  void lock() {
    for (int free = 0; !word.compare_exchange_strong(free, 1, std::memory_order_acquire);) free = 0;
  }
  void unlock() { word.store(0, std::memory_order_release); }

  std::atomic<int> word;
};

}  // namespace lock2::bench
