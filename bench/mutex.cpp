// The mutex's named workloads.
#include <map>
#include <thread>

#include "bench/contestants.hpp"
#include "bench/sections.hpp"

namespace lock2::bench {
namespace {

// The least that a lock can cost one thread: a compare-and-swap, and a store.
struct FloorMutex {
  void lock() {
    for (int free = 0; !word.compare_exchange_strong(free, 1, std::memory_order_acquire);) free = 0;
  }
  void unlock() { word.store(0, std::memory_order_release); }

  std::atomic<int> word;
};

std::map<std::string, Shape> shapes() {
  std::map<std::string, Shape> all{{"solo", {.crew = {1}}}, {"unthreaded", {.crew = {0}}}};
  const auto on = [&](const char* name, const std::set<unsigned>& counts, bool pinned, Shape shape) {
    for (const unsigned threads : scaled(counts)) {
      shape.crew = {threads, pinned};
      all[named(name, shape.crew)] = shape;
    }
  };
  on("tiny", {2, 8, 64}, true, {});
  on("tiny", {8, 64}, false, {});
  on("mixed", {2, 8}, true, {.inside_ns = 50, .outside_ns = 200});
  on("striped", {2, 8}, true, {.locks = 4096});
  on("long", {8}, true, {.inside_ns = 7000, .outside_ns = 7000});
  on("long", {8}, false, {.inside_ns = 7000, .outside_ns = 7000});
  on("several", {4}, false, {.inside_ns = 20, .outside_ns = 50, .in_turn = 3});
  on("bursts", {8}, false, {.inside_ns = 50, .outside_ns = 50, .burst = 30, .gap_ns = 10'000});
  return all;
}

// Worker 0 locks twice a millisecond. The others hold the lock for 5 µs, back to back.
template <class Mutex>
Result run_behind_hogs(Crew crew) {
  Guarded<Mutex> guarded;
  const Work section(5000);
  const auto body = [&](Worker& worker) {
    for (; worker.running() || worker.operations == 0; ++worker.operations) {
      if (worker.index != 0) {
        const std::lock_guard held(guarded.lock);
        section();
        continue;
      }
      std::this_thread::sleep_for(std::chrono::microseconds(500));
      const std::int64_t start = now_ns();
      const std::lock_guard held(guarded.lock);
      worker.waits.push_back(now_ns() - start);
    }
  };
  return run(crew, body, {}, 3);
}

template <class Family>
void add_workloads() {
  using Mutex = typename Family::Mutex;
  for (const auto& [name, shape] : shapes())
    add("mutex/" + name, Family::kName, [shape = shape] { return run_sections<Mutex>(shape); });
  add("mutex/hog-1", Family::kName, [] { return run_behind_hogs<Mutex>({2}); });
  add("mutex/hog-4", Family::kName, [] { return run_behind_hogs<Mutex>({5}); });
  add("mutex/hog-4-unpinned", Family::kName, [] { return run_behind_hogs<Mutex>({5, false}); });
}

const bool kRegistered = (for_each_family([]<class Family>() { add_workloads<Family>(); }),
                          add("mutex/solo", "floor", [] { return run_sections<FloorMutex>({.crew = {1}}); }), true);

}  // namespace
}  // namespace lock2::bench
