#include "bench/cores/native/costs.hpp"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "bench/cpus.hpp"
#include "bench/work.hpp"
#include "platform/platform.hpp"

namespace lock2::cores {
namespace {

using bench::now_ns;

alignas(128) std::atomic<int> word;

void futex(int operation, int value) { syscall(SYS_futex, &word, operation, value, nullptr, nullptr, 0); }

double time_each(int times, const auto& step) {
  const Nanos start = now_ns();
  for (int time = 0; time < times; ++time) step();
  return static_cast<double>(now_ns() - start) / times;
}

struct Turn {
  double whole, wake_call;
};

// Two threads wake each other in turn, each after `delay`, by which time the other is asleep.
Turn take_turns(unsigned other_cpu, const bench::Work& delay) {
  constexpr int kTurns = 1000;
  std::atomic<Nanos> in_calls = 0;
  word = 0;
  const auto play = [&](int first, unsigned cpu) {
    bench::pin(cpu);
    for (int turn = first; turn < kTurns; turn += 2) {
      while (word != turn) futex(FUTEX_WAIT_PRIVATE, turn - 1);
      delay();
      const Nanos start = now_ns();
      ++word;
      futex(FUTEX_WAKE_PRIVATE, 1);
      in_calls += now_ns() - start;
    }
  };
  const double whole = time_each(1, [&] {
    const std::jthread even(play, 0, 0);
    const std::jthread odd(play, 1, other_cpu);
  });
  return {whole / kTurns - time_each(kTurns, delay), static_cast<double>(in_calls) / kTurns};
}

}  // namespace

Figures measure_costs() {
  constexpr int kTimes = 5000;
  const double system_call = (time_each(kTimes, [] { futex(FUTEX_WAKE_PRIVATE, 1); }) +
                              time_each(kTimes, [] { futex(FUTEX_WAIT_PRIVATE, -1); })) /
                             2;
  const Turn apart = take_turns(1, bench::Work(5000));
  return {
      {"atomic", time_each(kTimes, [] { ++word; })},
      {"pause", time_each(kTimes, [] { platform::procyield(1); })},
      {"clock", time_each(kTimes, platform::spin_clock)},
      {"yield_", time_each(kTimes, sched_yield)},
      {"system_call", system_call},
      {"context_switch", take_turns(0, bench::Work(0)).whole - 2 * system_call},
      {"wake_call", apart.wake_call - system_call},
      {"wake_latency", apart.whole - system_call},
  };
}

}  // namespace lock2::cores
