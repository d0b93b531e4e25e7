// The condition variable's named workloads.
#include "bench/conditions.hpp"
#include "bench/contestants.hpp"

namespace lock2::bench {
namespace {

template <class Family>
void add_workloads() {
  const auto on = [](const char* name, const std::set<unsigned>& counts, bool pinned, auto measure) {
    for (const unsigned threads : scaled(counts)) {
      const Crew crew{threads, pinned};
      add("cond/" + named(name, crew), Family::kName, [=] { return measure(crew); });
    }
  };
  const auto queue = [](std::uint64_t capacity) {
    return [=](Crew crew) { return run_queue<Family>(crew, capacity); };
  };
  const auto barrier = [](Crew crew) { return run_broadcast<Family>(crew); };
  on("queue", {2, 8}, true, queue(64));
  on("queue", {8}, false, queue(64));
  on("short-queue", {2, 8}, true, [](Crew crew) { return run_queue<Family>(crew, crew.threads / 2); });
  on("long-queue", {8}, true, queue(1024));
  on("broadcast", {2, 8, 16, 32}, true, barrier);
  on("broadcast", {8, 16, 32}, false, barrier);
  on("pool", {4, 16, 64, 256}, false, [](Crew crew) { return run_pool<Family>({crew, 1000, 1000}); });
  on("pool-inside", {16}, false, [](Crew crew) { return run_pool<Family>({crew, 1000, 1000, true}); });
}

const bool kRegistered = (for_each_family([]<class Family>() {
                            if constexpr (requires { typename Family::Cond; }) add_workloads<Family>();
                          }),
                          true);

}  // namespace
}  // namespace lock2::bench
