// The condition variable's workloads.
#include <mutex>

#include "bench/contestants.hpp"

namespace lock2::bench {
namespace {

template <class Family>
struct Shared {
  void stop() {
    const std::lock_guard held(mutex);
    stopped = true;
    for (auto& cond : conds) cond.notify_all();
  }

  alignas(64) typename Family::Mutex mutex;
  bool stopped = false;
  std::uint64_t count = 0;
  typename Family::Cond conds[2];
};

// Even workers put, odd ones take. An operation is a put or a take.
template <class Family>
Result run_queue(Crew crew, std::uint64_t capacity) {
  Shared<Family> queue;
  const auto body = [&](Worker& worker) {
    const unsigned takes = worker.index % 2;
    for (;; ++worker.operations) {
      const std::lock_guard held(queue.mutex);
      while (queue.count == (takes != 0 ? 0 : capacity) && !queue.stopped) queue.conds[takes].wait(queue.mutex);
      if (queue.stopped) return;
      queue.count += takes != 0 ? -1 : 1;
      queue.conds[1 - takes].notify_one();
    }
  };
  return run(crew, body, [&] { queue.stop(); });
}

// A barrier: the last to arrive wakes all the others.
template <class Family>
Result run_broadcast(Crew crew) {
  Shared<Family> barrier;
  const auto body = [&](Worker& worker) {
    for (;; ++worker.operations) {
      const std::lock_guard held(barrier.mutex);
      const std::uint64_t round = barrier.count++ / crew.threads;
      if (barrier.count % crew.threads == 0) barrier.conds[0].notify_all();
      while (barrier.count / crew.threads == round && !barrier.stopped) barrier.conds[0].wait(barrier.mutex);
      if (barrier.stopped) return;
    }
  };
  return run(crew, body, [&] { barrier.stop(); });
}

const bool kRegistered =
    (for_each_family([]<class Family>() {
       if constexpr (requires { typename Family::Cond; }) {
         add("queue-2", Family::kName, [] { return run_queue<Family>({2}, 64); });
         add("queue-8", Family::kName, [] { return run_queue<Family>({8}, 64); });
         add("queue-8-unpinned", Family::kName, [] { return run_queue<Family>({8, false}, 64); });
         add("short-queue-2", Family::kName, [] { return run_queue<Family>({2}, 1); });
         add("short-queue-8", Family::kName, [] { return run_queue<Family>({8}, 4); });
         add("long-queue-8", Family::kName, [] { return run_queue<Family>({8}, 1024); });
         add("broadcast-2", Family::kName, [] { return run_broadcast<Family>({2}); });
         add("broadcast-16-unpinned", Family::kName, [] { return run_broadcast<Family>({16, false}); });
         add("broadcast-16", Family::kName, [] { return run_broadcast<Family>({16}); });
       }
     }),
     true);

}  // namespace
}  // namespace lock2::bench
