// Runs a workload on the simulated machine, and takes its figures.
#include <algorithm>
#include <numeric>
#include <vector>

#include "bench/cores/sim/futex.hpp"
#include "bench/cores/sim/memory.hpp"
#include "bench/cores/sim/scheduler.hpp"

namespace lock2::cores {

using namespace sim;
using platform::kMicrosecond;

namespace {

// A run that is past its shortest span ends once it has enough operations and has cost the host this much.
constexpr std::uint64_t kEnoughSwitches = 1'500'000;
constexpr std::uint64_t kEnoughOperations = 1'000'000;
constexpr Nanos kCheckEvery = 100 * kMicrosecond;
constexpr Nanos kLongestEnding = 20 * platform::kSecond;
constexpr Nanos kLoopOverhead = 2;

enum class Phase : std::uint8_t { kWarmUp, kMeasuring, kEnding };

Phase phase;
const std::function<void()>* thread_body;
unsigned unfinished;
std::vector<std::uint64_t> operations;
std::vector<Nanos> waits;

void thread_main() {
  take_core();
  (*thread_body)();
  catch_up();
  leave_core();
  --unfinished;
}

void pass(Nanos duration) { suspend(current->clock + duration); }

void measure_for(const Request& request) {
  const Nanos start = current->clock;
  phase = Phase::kMeasuring;
  fiber_switches = line_transfers = sleeps = system_calls = 0;
  pass(request.shortest);
  while (current->clock - start < request.longest && fiber_switches < kEnoughSwitches &&
         waits.size() < kEnoughOperations) {
    pass(kCheckEvery);
  }
  phase = Phase::kEnding;
}

void await_threads() {
  const Nanos limit = current->clock + kLongestEnding;
  while (unfinished != 0) {
    if (current->clock > limit) fail("a hang: " + std::to_string(unfinished) + " threads never finished");
    pass(kCheckEvery);
  }
}

double microseconds(Nanos time) { return static_cast<double>(time) / kMicrosecond; }

double wait_at(std::size_t rank) {
  const auto place = waits.begin() + static_cast<std::ptrdiff_t>(rank);
  std::nth_element(waits.begin(), place, waits.end());
  return microseconds(*place);
}

}  // namespace

Figures run(const Request& request, const std::function<void()>& body) {
  const Load& load = request.load;
  costs = request.costs;
  noise = Random(request.seed, kMaxThreads);
  for (unsigned index = 0; index < load.threads; ++index) threads[index].random = Random(request.seed, index);
  thread_body = &body;
  unfinished = load.threads;
  operations.resize(load.threads);
  start_memory();
  start_cores(load.cores, load.threads);
  start_threads(load.threads, thread_main);

  pass(request.warm_up);
  const Nanos cpu_before = cpu_time();
  measure_for(request);
  const double span = microseconds(current->clock - request.warm_up);
  const auto done = static_cast<double>(waits.size());
  const double divisor = std::max(done, 1.0);
  Figures figures{
      {"ops_per_us", done / span},
      {"slowest_share", static_cast<double>(std::ranges::min(operations) * load.threads) / divisor},
      {"cpus_busy", microseconds(cpu_time() - cpu_before) / span},
      {"transfers_per_op", static_cast<double>(line_transfers) / divisor},
      {"sleeps_per_op", static_cast<double>(sleeps) / divisor},
      {"system_calls_per_op", static_cast<double>(system_calls) / divisor},
      {"span_us", span},
  };
  // The waits that were under way count too, or a thread that starved throughout would not show.
  await_threads();
  if (waits.empty()) fail("no operation ended within the run");
  figures["p99_wait_us"] = wait_at(waits.size() * 99 / 100);
  figures["worst_wait_us"] = wait_at(waits.size() - 1);
  return figures;
}

bool running() { return phase != Phase::kEnding; }

unsigned self() { return current->index; }

std::uint32_t random(std::uint32_t bound) { return current->random.below(bound); }

Nanos stopwatch() { return current->clock; }

void tally(Nanos waited) {
  current->clock += kLoopOverhead;
  if (phase == Phase::kMeasuring) ++operations[self()];
  if (phase != Phase::kWarmUp) waits.push_back(waited);
}

void work(Nanos duration) {
  const Nanos overlap = std::min(duration, current->store_stall);
  current->store_stall -= overlap;
  compute(duration - overlap);
}

void Occupancy::enter(bool writes) {
  if (writes ? inside != 0 : inside < 0) fail("the lock let two threads in");
  inside += writes ? -1 : 1;
}

void Occupancy::leave(bool writes) {
  catch_up();
  inside -= writes ? -1 : 1;
}

}  // namespace lock2::cores
