// Runs a workload on some threads for a fixed time, and reports it to Google Benchmark with what a bare throughput
// hides: the CPU used, the slowest thread's share, and the waits.
#pragma once

#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "bench/cpus.hpp"
#include "bench/work.hpp"

namespace lock2::bench {

struct alignas(128) Worker {
  [[nodiscard]] bool running() const { return !stop->load(std::memory_order_relaxed); }

  // Ends the run if `now` is past its end. A workload that may keep many threads runnable passes its clock readings
  // here.
  void saw(std::int64_t now) const {
    if (now > deadline_ns) stop->store(true);
  }

  // A number below `bound`, from this worker's own sequence.
  std::uint32_t random(std::uint32_t bound) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return static_cast<std::uint32_t>((seed >> 32) * bound >> 32);
  }

  // Sleeps for `mean_us` on average, or not at all if that is 0.
  void idle(unsigned mean_us) {
    if (mean_us != 0) usleep(random(2 * mean_us));
  }

  unsigned index = 0;
  std::uint64_t seed = 0;
  std::atomic<bool>* stop = nullptr;
  std::int64_t deadline_ns = 0;
  std::uint64_t operations = 0;
  std::vector<std::int64_t> waits;  // In nanoseconds.
};

struct Crew {
  unsigned threads = 1;  // 0 runs on the main thread, of a process that has never made another.
  bool pinned = true;    // To the usable CPUs in turn.
};

struct Result {
  double seconds = 0;
  double cpu_seconds = 0;
  std::vector<Worker> workers;
  bool serial = false;  // One thread or one CPU, so no cache line moves.

  [[nodiscard]] std::uint64_t operations() const;
};

// What the process has used so far.
double cpu_seconds();

// Calls `body` on each thread. It should loop while worker.running(). `on_stop` wakes any that may be blocked.
// The run lasts for LOCK2_BENCH_MS milliseconds (default 100), times `length`.
Result run(Crew crew, const std::function<void(Worker&)>& body, const std::function<void()>& on_stop = {},
           double length = 1);

// `counts`, and on a machine of more than two CPUs also one thread and four threads for each.
std::set<unsigned> scaled(std::set<unsigned> counts);

// NAME-THREADS, with "-unpinned" if they are.
std::string named(const std::string& name, Crew crew);

// Registers the benchmark SUITE/NAME/CONTESTANT, where `workload` is SUITE/NAME. driver/native.py lists the suites.
void add(const std::string& workload, const std::string& contestant, std::function<Result()> measure);

// Ends the program: a lock that fails to exclude has no speed.
void require(bool condition, const char* what);

}  // namespace lock2::bench
