#include "bench/harness.hpp"

#include <benchmark/benchmark.h>
#include <sys/time.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <latch>
#include <thread>

namespace lock2::bench {
namespace {

std::atomic<bool> stop;

std::chrono::microseconds duration(double length) {
  const char* setting = std::getenv("LOCK2_BENCH_MS");
  const double milliseconds = setting == nullptr ? 100 : std::atof(setting);
  require(milliseconds > 0, "LOCK2_BENCH_MS must be a positive number");
  return std::chrono::microseconds(static_cast<std::int64_t>(milliseconds * 1000 * length));
}

// The handler runs on the main thread, which can wait seconds for a CPU behind hundreds of workers: see Worker::saw.
void stop_after(std::chrono::microseconds time) {
  std::signal(SIGALRM, [](int /*signal*/) { stop.store(true); });
  const itimerval timer{{}, {time.count() / 1'000'000, time.count() % 1'000'000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

void report(benchmark::State& state, const Result& result) {
  const auto operations = static_cast<double>(std::max<std::uint64_t>(result.operations(), 1));
  std::vector<std::int64_t> waits;
  std::uint64_t slowest = UINT64_MAX;
  for (const Worker& worker : result.workers) {
    waits.insert(waits.end(), worker.waits.begin(), worker.waits.end());
    slowest = std::min(slowest, worker.operations);
  }
  state.SetIterationTime(result.seconds);
  state.counters["ns"] = result.seconds * 1e9 / operations;
  state.counters["cpu_ns"] = result.cpu_seconds * 1e9 / operations;
  state.counters["share"] = static_cast<double>(slowest * result.workers.size()) / operations;
  state.counters["step_ns"] = Work::step_ns();
  state.counters["serial"] = result.serial ? 1 : 0;
  if (waits.empty()) return;
  std::sort(waits.begin(), waits.end());
  state.counters["p99_ns"] = static_cast<double>(waits[waits.size() * 99 / 100]);
  state.counters["worst_ns"] = static_cast<double>(waits.back());
}

}  // namespace

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

std::uint64_t Result::operations() const {
  std::uint64_t sum = 0;
  for (const Worker& worker : workers) sum += worker.operations;
  return sum;
}

Result run(Crew crew, const std::function<void(Worker&)>& body, const std::function<void()>& on_stop, double length) {
  Result result{.workers = std::vector<Worker>(std::max(crew.threads, 1U)),
                .serial = cpu_count() == 1 || crew.threads <= 1};
  for (unsigned index = 0; index < result.workers.size(); ++index) {
    result.workers[index] = {.index = index, .seed = 0x9e3779b97f4a7c15U * (index + 1), .stop = &stop, .waits = {}};
  }
  stop.store(false);
  std::latch ready(crew.threads);
  std::latch go(1);
  std::latch done(crew.threads);
  // Each worker reads the clocks itself. Linux adds another running thread's CPU time only at the next tick.
  std::vector<std::int64_t> ends(result.workers.size());
  std::vector<double> cpu_ends(result.workers.size());
  const auto work = [&](unsigned index) {
    body(result.workers[index]);
    ends[index] = now_ns();
    cpu_ends[index] = cpu_seconds();
  };
  std::vector<std::jthread> threads;
  threads.reserve(crew.threads);
  for (unsigned index = 0; index < crew.threads; ++index) {
    threads.emplace_back([&, index] {
      if (crew.pinned) pin(index);
      ready.count_down();
      go.wait();
      work(index);
      done.count_down();
    });
  }
  ready.wait();

  const auto time = duration(length);
  const double cpu_start = cpu_seconds();
  const std::int64_t start = now_ns();
  stop_after(time);
  for (Worker& worker : result.workers) worker.deadline_ns = start + 1000 * time.count();
  go.count_down();
  if (crew.threads == 0) work(0);
  if (on_stop) {
    while (!stop.load()) std::this_thread::sleep_for(time - std::chrono::nanoseconds(now_ns() - start));
    on_stop();
  }
  done.wait();
  result.seconds = static_cast<double>(std::ranges::max(ends) - start) / 1e9;
  result.cpu_seconds = std::ranges::max(cpu_ends) - cpu_start;
  return result;
}

std::set<unsigned> scaled(std::set<unsigned> counts) {
  if (cpu_count() > 2) counts.insert({cpu_count(), 4 * cpu_count()});
  return counts;
}

std::string named(const std::string& name, Crew crew) {
  return name + "-" + std::to_string(crew.threads) + (crew.pinned ? "" : "-unpinned");
}

void add(const std::string& workload, const std::string& contestant, std::function<Result()> measure) {
  const auto benchmark = [measure = std::move(measure)](benchmark::State& state) {
    while (state.KeepRunning()) report(state, measure());
  };
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library's registry owns it.
  benchmark::RegisterBenchmark((workload + "/" + contestant).c_str(), benchmark)->UseManualTime()->Iterations(1);
}

void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "bench: %s\n", what);
  std::_Exit(1);
}

}  // namespace lock2::bench
