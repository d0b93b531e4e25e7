// The suite "sync" on folly and current Abseil, where they are installed.
#ifdef LOCK2_BENCH_CONDA
#include <folly/synchronization/DistributedMutex.h>
#include <folly/synchronization/Latch.h>
#include <folly/synchronization/LifoSem.h>

#include "bench/abseil_locks.hpp"
#include "bench/sync/workloads.hpp"

namespace lock2::bench {
namespace {

struct FollySemaphore : folly::LifoSem {
  explicit FollySemaphore(unsigned permits) : folly::LifoSem(permits) {}
  void release() { post(); }
  void acquire() { wait(); }
};

struct FollyMutex {
  void run(const auto& section) { raw.lock_combine(section); }

  folly::DistributedMutex raw;
};

const bool kRegistered = (add_semaphore<FollySemaphore>("folly"), add_latch<folly::Latch>("folly"),
                          add_run<FollyMutex>("folly-distributed"), add_await<Abseil::Mutex>("abseil-new"), true);

}  // namespace
}  // namespace lock2::bench
#endif
