// Who runs each workload on the simulated machine. driver/points.py lists the same names.
#include "bench/cores/models/abseil_mutex.hpp"
#include "bench/cores/models/glibc_barrier.hpp"
#include "bench/cores/models/glibc_cond.hpp"
#include "bench/cores/models/glibc_rwlock.hpp"
#include "bench/cores/models/spinning.hpp"
#include "bench/cores/sim/shipped.hpp"
#include "bench/cores/sim/shipped_sync.hpp"
#include "bench/cores/sync_workloads.hpp"

namespace lock2::cores {
namespace {

// Broken on purpose, for the simulator's own checks.
struct AdmitsAll {
  void lock() {}
  void unlock() {}
};

struct WakesNobody {
  void lock() {
    while (models::swap(word, 1) != 0) models::sleep_on(word, 1);
  }
  void unlock() { models::store(word, 0); }

  Word word;
};

}  // namespace

Figures measure(const Request& request) {
  Entries entries;
  entries.add("mutex", "lock2", sections<shipped::Mutex>);
  entries.add("mutex", "futex", sections<models::GlibcMutex>);
  entries.add("mutex", "adaptive", sections<models::AdaptiveMutex>);
  entries.add("mutex", "abseil", sections<models::AbseilMutex>);
  entries.add("mutex", "mcs", sections<models::McsMutex>);
  entries.add("mutex", "admits-all", sections<AdmitsAll>);
  entries.add("mutex", "wakes-nobody", sections<WakesNobody>);
  entries.add("rwlock", "lock2", sections<shipped::Rwlock>);
  entries.add("rwlock", "glibc", sections<models::GlibcRwlock>);
  entries.add("rwlock", "counter", sections<models::CounterRwlock>);
  entries.add_cond<shipped::Mutex, shipped::Cond>("lock2");
  entries.add_cond<models::GlibcMutex, models::GlibcCond>("glibc");
  entries.add("monitor", "lock2", sections<shipped::JavaMonitor>);
  entries.add("monitor", "futex", sections<models::GlibcMutex>);
  entries.add("run", "lock2", combined<shipped::Combiner>);
  entries.add("run", "futex", combined<models::GlibcMutex>);
  entries.add("run", "mcs", combined<models::McsMutex>);
  entries.add("phases", "lock2", rounds<shipped::Barrier>);
  entries.add("phases", "glibc", rounds<models::GlibcBarrier>);
  entries.add("latches", "lock2", rounds<shipped::Latches>);
  entries.add("latches", "glibc", rounds<models::GlibcBarrier>);
  return entries.measure(request);
}

}  // namespace lock2::cores
