// Who runs each workload on the simulated machine. driver/points.py lists the same names.
#include "bench/cores/models/abseil_mutex.hpp"
#include "bench/cores/models/glibc_barrier.hpp"
#include "bench/cores/models/glibc_cond.hpp"
#include "bench/cores/models/glibc_rwlock.hpp"
#include "bench/cores/models/spinning.hpp"
#include "bench/cores/models/swift_mutex.hpp"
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

// For the check of futexrequeue. The mutex's futex is its first word.
struct RequeuedCond {
  void wait(models::GlibcMutex& held) {
    const Word seen = models::load(sequence);
    (mutex = &held)->unlock();
    models::sleep_on(sequence, seen);
    held.relock();
  }
  void notify_one() { notify_all(); }
  void notify_all() {
    while (!platform::futexrequeue(&sequence, models::fetch_add(sequence, 1) + 1, 1, mutex)) {
    }
  }

  Word sequence;
  models::GlibcMutex* mutex;
};

}  // namespace

Figures measure(const Request& request) {
  Entries entries;
  entries.add("mutex", "lock2", sections<shipped::Mutex>);
  entries.add("mutex", "futex", sections<models::GlibcMutex>);
  entries.add("mutex", "adaptive", sections<models::AdaptiveMutex>);
  entries.add("mutex", "abseil", sections<models::AbseilMutex>);
  entries.add("mutex", "swift", sections<models::SwiftMutex>);
  entries.add("mutex", "mcs", sections<models::McsMutex>);
  entries.add("mutex", "admits-all", sections<AdmitsAll>);
  entries.add("mutex", "wakes-nobody", sections<WakesNobody>);
  entries.add("rwlock", "lock2", sections<shipped::Rwlock>);
  entries.add("rwlock", "glibc", sections<models::GlibcRwlock>);
  entries.add("rwlock", "counter", sections<models::CounterRwlock>);
  entries.add("rwlock", "slotted", sections<models::SlottedRwlock>);
  entries.add_cond<shipped::Mutex, shipped::Cond>("lock2");
  entries.add_cond<models::GlibcMutex, models::GlibcCond>("glibc");
  entries.add_cond<models::AbseilMutex, models::AbseilCond>("abseil");
  entries.add_cond<models::GlibcMutex, RequeuedCond>("requeues");
  entries.add("monitor", "lock2", sections<shipped::JavaMonitor>);
  entries.add("monitor", "futex", sections<models::GlibcMutex>);
  entries.add("monitor", "swift", sections<models::SwiftMutex>);
  entries.add("run", "lock2", combined<shipped::Combiner>);
  entries.add("run", "futex", combined<models::GlibcMutex>);
  entries.add("run", "swift", combined<models::SwiftMutex>);
  entries.add("run", "mcs", combined<models::McsMutex>);
  entries.add("phases", "lock2", rounds<shipped::Barrier>);
  entries.add("phases", "glibc", rounds<models::GlibcBarrier>);
  entries.add("latches", "lock2", rounds<shipped::Latches>);
  entries.add("latches", "glibc", rounds<models::GlibcBarrier>);
  return entries.measure(request);
}

}  // namespace lock2::cores
