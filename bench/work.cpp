#include "bench/work.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>

namespace lock2::bench {

std::int64_t now_ns() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

[[gnu::noinline]] std::uint64_t Work::run(std::uint64_t steps, std::uint64_t value) {
  for (; steps != 0; --steps) {
    value = value * value + 1;
    asm volatile("" : "+r"(value) : : "memory");
  }
  return value;
}

// The driver passes the first process's calibration to the others, so that all contestants do the same work.
double Work::step_ns() {
  static const double calibration = [] {
    if (const char* given = std::getenv("LOCK2_BENCH_STEP_NS")) return std::atof(given);
    constexpr std::uint64_t kSteps = 100'000;
    std::int64_t best = INT64_MAX;
    for (int attempt = 0; attempt < 20; ++attempt) {
      const std::int64_t start = now_ns();
      run(kSteps, kSteps);
      best = std::min(best, now_ns() - start);
    }
    return static_cast<double>(best) / kSteps;
  }();
  return calibration;
}

}  // namespace lock2::bench
