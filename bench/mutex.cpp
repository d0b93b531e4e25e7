// The mutex's named workloads.
#include <thread>

#include "bench/contestants.hpp"
#include "bench/sections.hpp"

namespace lock2::bench {
namespace {

const std::pair<const char*, Shape> kShapes[] = {
    {"solo", {.crew = {1}}},
    {"unthreaded", {.crew = {0}}},
    {"tiny-2", {.crew = {2}}},
    {"tiny-8", {.crew = {8}}},
    {"tiny-64", {.crew = {64}}},
    {"tiny-8-unpinned", {.crew = {8, false}}},
    {"tiny-64-unpinned", {.crew = {64, false}}},
    {"mixed-2", {.crew = {2}, .inside_ns = 50, .outside_ns = 200}},
    {"mixed-8", {.crew = {8}, .inside_ns = 50, .outside_ns = 200}},
    {"striped-2", {.crew = {2}, .locks = 4096}},
    {"striped-8", {.crew = {8}, .locks = 4096}},
    {"long-8", {.crew = {8}, .inside_ns = 7000, .outside_ns = 7000}},
    {"long-8-unpinned", {.crew = {8, false}, .inside_ns = 7000, .outside_ns = 7000}},
};

// Worker 0 locks twice a millisecond. The others hold the lock for 5 µs, back to back.
template <class Mutex>
Result run_behind_hogs(Crew crew) {
  Guarded<Mutex> guarded;
  const Work section(5000);
  const auto body = [&](Worker& worker) {
    for (; worker.running(); ++worker.operations) {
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

const bool kRegistered = (for_each_family([]<class Family>() {
                            using Mutex = typename Family::Mutex;
                            for (const auto& [name, shape] : kShapes)
                              add(name, Family::kName, [&shape = shape] { return run_sections<Mutex>(shape); });
                            add("hog-1", Family::kName, [] { return run_behind_hogs<Mutex>({2}); });
                            add("hog-4", Family::kName, [] { return run_behind_hogs<Mutex>({5}); });
                            add("hog-4-unpinned", Family::kName, [] { return run_behind_hogs<Mutex>({5, false}); });
                          }),
                          true);

}  // namespace
}  // namespace lock2::bench
