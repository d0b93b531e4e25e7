// Runs the engine of engine.hpp on the standard's locks, a spinlock and lock2. An iteration is a frame, so "Time" is
// the mean frame time. The counters are in microseconds, except those that count late frames and audio buffers.
#include <benchmark/benchmark.h>
#include <sched.h>

#include <algorithm>
#include <condition_variable>
#include <lock2/lock2.hpp>
#include <shared_mutex>

#include "engine.hpp"
#include "spin_lock.hpp"

namespace {

constexpr int kFrames = 240;

template <class M, class S, class C>
struct Locks {
  using Mutex = M;
  using SharedMutex = S;
  using Condition = C;
};

using Samples = std::vector<Clock::duration>;

double percentile(Samples samples, std::size_t percent) {
  std::sort(samples.begin(), samples.end());
  return std::chrono::duration<double, std::micro>(samples[(samples.size() * percent + 99) / 100 - 1]).count();
}

unsigned usable_cores() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : std::thread::hardware_concurrency();
}

template <class Family, bool real_time_audio = false>
void frames(benchmark::State& state) {
  Engine<Family> engine(usable_cores());
  if (real_time_audio && !engine.make_audio_real_time()) {
    state.SkipWithError("SCHED_FIFO needs CAP_SYS_NICE or an rtprio limit");
    return;
  }
  Samples times;
  Samples lost_by_main;
  Samples lost_by_all;
  while (state.KeepRunning()) {
    const Clock::duration main_before = engine.lost_by_main();
    const Clock::duration all_before = engine.lost_by_all();
    const Clock::time_point start = Clock::now();
    engine.run_frame();
    times.push_back(Clock::now() - start);
    lost_by_main.push_back(engine.lost_by_main() - main_before);
    lost_by_all.push_back(engine.lost_by_all() - all_before);
    state.SetIterationTime(std::chrono::duration<double>(times.back()).count());
    std::this_thread::sleep_until(start + kFramePeriod);
  }
  const auto is_late = [](Clock::duration time) { return time > kFramePeriod; };
  state.counters["frame_p50"] = percentile(times, 50);
  state.counters["frame_p99"] = percentile(times, 99);
  state.counters["frame_worst"] = percentile(times, 100);
  state.counters["lost_main_p99"] = percentile(lost_by_main, 99);
  state.counters["lost_all_p99"] = percentile(lost_by_all, 99);
  state.counters["late_frames"] = static_cast<double>(std::count_if(times.begin(), times.end(), is_late));
  state.counters["late_audio"] = engine.late_audio_buffers();
}

void by_frame(benchmark::internal::Benchmark* run) {
  run->Iterations(kFrames)->UseManualTime()->MeasureProcessCPUTime()->Unit(benchmark::kMicrosecond);
}

using Standard = Locks<std::mutex, std::shared_mutex, std::condition_variable>;
using Spinning = Locks<SpinLock, SpinLock, std::condition_variable_any>;
using Lock2 = Locks<lock2::mutex, lock2::shared_mutex, lock2::condition_variable>;

BENCHMARK(frames<Standard>)->Name("std")->Apply(by_frame);
BENCHMARK(frames<Spinning>)->Name("spinlock")->Apply(by_frame);
BENCHMARK(frames<Lock2>)->Name("lock2")->Apply(by_frame);

// No spinlock here: a real-time thread that spins keeps the holder off its CPU.
BENCHMARK(frames<Standard, true>)->Name("std_fifo_audio")->Apply(by_frame);
BENCHMARK(frames<Lock2, true>)->Name("lock2_fifo_audio")->Apply(by_frame);

}  // namespace

BENCHMARK_MAIN();
