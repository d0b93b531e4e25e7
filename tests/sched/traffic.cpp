// Counts what makes a lock collapse on many cores, for the mutex and for Go's classic algorithm, and fails if the
// mutex's counts grow with the number of threads.
#include <lock2/mutex.h>

#include <cstdio>

#include "bench/classic.hpp"
#include "multicore.hpp"

namespace {

using sim::kMicrosecond;
using sim::kMillisecond;
using sim::Nanos;

constexpr Nanos kWarmUp = 2 * kMillisecond;
constexpr Nanos kMeasured = 5 * kMillisecond;

// Each time outside is drawn from 0 to twice its mean.
struct Workload {
  const char* name;
  Nanos inside;
  Nanos outside;
};

constexpr std::array kWorkloads{Workload{"20 ns, 20 ns", 20, 20}, Workload{"200 ns, 1 us", 200, kMicrosecond},
                                Workload{"7 us, 7 us", 7 * kMicrosecond, 7 * kMicrosecond}};

// From kSaturated up, every workload has more threads than the lock can serve.
constexpr std::array kThreadCounts{2U, 4U, 8U, 16U, 32U, 64U};
constexpr unsigned kSaturated = 16;

struct Mutex {
  void lock() { lock2_mutex_lock(&mutex); }
  void unlock() { lock2_mutex_unlock(&mutex); }
  lock2_mutex_t mutex;
};

struct Counts {
  double spinners = 0;  // The mean.
  double most_spinners = 0;
  double writes = 0;   // For each acquisition,
  double wakeups = 0;  // and these too.
};

template <class Lock>
Counts measure(const Workload& workload, unsigned threads) {
  sim::seed(threads);
  sim::Multicore cores;
  sim::Traffic traffic;
  const auto failure = sim::run(cores, [&] {
    Lock& lock = sim::make<Lock>("lock");
    cores.watch(&lock);
    const Nanos end = sim::machine.now + kWarmUp + kMeasured;
    const auto loop = [&] {
      while (sim::machine.now < end) {
        sim::work(sim::choose(2 * static_cast<unsigned>(workload.outside)));
        lock.lock();
        cores.acquired();
        sim::work(workload.inside);
        lock.unlock();
      }
    };
    for (unsigned started = 0; started < threads; ++started) sim::spawn(loop);
    sim::sleep_for(kWarmUp);
    cores.traffic = {};
    sim::sleep_for(kMeasured);
    traffic = cores.traffic;
    sim::join_all();
  });
  if (failure || traffic.acquisitions == 0) {
    std::printf("FAILED with %u threads: %s\n", threads, failure.value_or("nobody got the lock").c_str());
    std::exit(1);
  }
  const auto each = [&](std::uint64_t count) {
    return static_cast<double>(count) / static_cast<double>(traffic.acquisitions);
  };
  return {static_cast<double>(traffic.spinning) / kMeasured, static_cast<double>(traffic.most_spinners),
          each(traffic.writes), each(traffic.wakeups)};
}

bool grows(double few, double many) { return many > 1.25 * few + 0.1; }

// The most spinners at once has a bound of its own.
bool grows(const Counts& few, const Counts& many) {
  return grows(few.spinners, many.spinners) || grows(few.writes, many.writes) || grows(few.wakeups, many.wakeups);
}

}  // namespace

int main() {
  std::puts("Each cell is lock2 / classic. Writes to the lock's line and wake-ups are for each acquisition.\n");
  std::puts("| Inside, outside | Threads | Long spinners, mean | Long spinners, most | Writes | Wake-ups |");
  std::puts("|---|--:|--:|--:|--:|--:|");
  std::string faults;
  bool classic_grows = false;
  for (const Workload& workload : kWorkloads) {
    Counts saturated;
    Counts classic_saturated;
    for (const unsigned threads : kThreadCounts) {
      const Counts ours = measure<Mutex>(workload, threads);
      const Counts classic = measure<lock2::bench::ClassicMutex>(workload, threads);
      std::printf("| %s | %u | %.1f / %.1f | %.0f / %.0f | %.1f / %.1f | %.3f / %.3f |\n", workload.name, threads,
                  ours.spinners, classic.spinners, ours.most_spinners, classic.most_spinners, ours.writes,
                  classic.writes, ours.wakeups, classic.wakeups);
      if (threads <= kSaturated) {
        saturated = ours;
        classic_saturated = classic;
      }
      if (grows(saturated, ours)) {
        faults +=
            "FAILED " + std::string(workload.name) + ": traffic grows at " + std::to_string(threads) + " threads\n";
      }
      if (ours.most_spinners > 2) faults += "FAILED " + std::string(workload.name) + ": more than two long spinners\n";
      classic_grows = classic_grows || grows(classic_saturated, classic);
    }
  }
  if (!classic_grows) faults += "FAILED: the counts do not show even the classic algorithm's growth\n";
  std::fputs(faults.c_str(), stdout);
  return faults.empty() ? 0 : 1;
}
