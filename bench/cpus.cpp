#include "bench/cpus.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <sstream>
#include <thread>
#include <vector>

#include "bench/work.hpp"

namespace lock2::bench {
namespace {

const std::vector<int>& cpus() {
  static const std::vector<int> usable = [] {
    cpu_set_t set;
    if (const char* list = std::getenv("LOCK2_BENCH_CPUS")) {
      CPU_ZERO(&set);
      std::istringstream in(list);
      for (int cpu = 0; in >> cpu;) CPU_SET(cpu, &set);
      sched_setaffinity(0, sizeof set, &set);
    }
    sched_getaffinity(0, sizeof set, &set);
    std::vector<int> found;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &set)) found.push_back(cpu);
    }
    return found;
  }();
  return usable;
}

}  // namespace

unsigned cpu_count() { return static_cast<unsigned>(cpus().size()); }

void pin(unsigned index) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpus()[index % cpu_count()], &set);
  sched_setaffinity(0, sizeof set, &set);
}

double round_trip_ns() {
  if (cpu_count() < 2) return 0;
  constexpr unsigned kTrips = 200;
  constexpr unsigned kBatches = 15;
  std::array<std::int64_t, kBatches> batches{};
  alignas(128) static std::atomic<unsigned> ball;
  ball = 0;
  const auto play = [](unsigned from, unsigned to) {
    for (unsigned hit = from; hit < to; hit += 2) {
      while (ball.load(std::memory_order_acquire) != hit) {
      }
      ball.store(hit + 1, std::memory_order_release);
    }
  };
  std::thread far([&] {
    pin(cpu_count() - 1);
    play(1, 2 * kTrips * kBatches);
  });
  std::thread([&] {
    pin(0);
    for (unsigned batch = 0; batch < batches.size(); ++batch) {
      const std::int64_t start = now_ns();
      play(2 * kTrips * batch, 2 * kTrips * (batch + 1));
      batches[batch] = now_ns() - start;
    }
  }).join();
  far.join();
  std::sort(batches.begin(), batches.end());
  const std::int64_t median = batches[batches.size() / 2];
  return static_cast<double>(median) / kTrips;
}

}  // namespace lock2::bench
