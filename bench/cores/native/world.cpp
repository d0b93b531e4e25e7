// The real machine behind world.hpp, so that the simulator's workloads can be checked against it.
#include "bench/cores/world.hpp"

#include <sched.h>

#include <atomic>
#include <cstring>
#include <thread>
#include <vector>

#include "bench/cores/random.hpp"
#include "bench/cpus.hpp"
#include "bench/work.hpp"
#include "platform/platform.hpp"

namespace lock2::cores {
namespace {

struct alignas(128) Thread {
  unsigned index;
  Random random;
  std::uint64_t operations;
  std::uintptr_t loaded;  // Always 0, but the processor must wait for the last guarded data to know.
};

enum class Phase : std::uint8_t { kWarmUp, kMeasuring, kEnding };

alignas(128) std::atomic<Phase> phase;
alignas(128) double steps_per_nano;
thread_local Thread me;

}  // namespace

Figures run(const Request& request, const std::function<void()>& body) {
  steps_per_nano = 1 / bench::Work::step_ns();
  const double trip_before = bench::round_trip_ns();
  std::atomic<std::uint64_t> operations = 0;
  std::vector<std::jthread> threads(request.load.threads);
  for (unsigned index = 0; index < threads.size(); ++index) {
    threads[index] = std::jthread([&, index] {
      bench::pin(index % request.load.cores);
      me = {index, Random(request.seed, index), 0, 0};
      body();
      operations += me.operations;
    });
  }
  std::this_thread::sleep_for(std::chrono::nanoseconds(request.warm_up));
  const Nanos start = bench::now_ns();
  phase = Phase::kMeasuring;
  std::this_thread::sleep_for(std::chrono::nanoseconds(request.longest));
  phase = Phase::kEnding;
  const Nanos span = bench::now_ns() - start;
  threads.clear();
  const double trip = bench::round_trip_ns();
  return {{"ops_per_us", 1000 * static_cast<double>(operations) / static_cast<double>(span)},
          {"trip_ns", trip},
          {"slow_lines", bench::slow_lines(trip_before, trip)}};
}

bool running() { return phase.load(std::memory_order_relaxed) != Phase::kEnding; }

unsigned self() { return me.index; }

std::uint32_t random(std::uint32_t bound) { return me.random.below(bound); }

Nanos stopwatch() { return 0; }

void tally(Nanos /*waited*/) { me.operations += phase.load(std::memory_order_relaxed) == Phase::kMeasuring ? 1 : 0; }

void work(Nanos duration) {
  const auto steps = static_cast<std::uint64_t>(static_cast<double>(duration) * steps_per_nano);
  if (steps != 0) me.loaded = bench::Work::run(steps, me.loaded) & bench::opaque(0);
}

void touch(Word& data, bool writes) {
  volatile Word& word = (&data)[me.loaded];
  const Word seen = word;
  if (writes) word = seen + 1;
  me.loaded = seen & bench::opaque(0);
}

Nanos watch(const Word& /*word*/, Word /*seen*/, Nanos /*limit*/) {
  platform::procyield(1);
  return 0;
}

// The check would move a cache line of its own.
void Occupancy::enter(bool /*writes*/) {}
void Occupancy::leave(bool /*writes*/) {}

void* allocate(std::size_t bytes, std::size_t alignment) {
  return std::memset(operator new(bytes, std::align_val_t(alignment)), 0, bytes);
}

}  // namespace lock2::cores

void lock2::platform::osyield() { sched_yield(); }
