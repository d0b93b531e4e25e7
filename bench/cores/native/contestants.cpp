// The real locks that the models stand for, under the models' names.
#include "bench/abseil_locks.hpp"
#include "bench/cores/models/spinning.hpp"
#include "bench/cores/models/swift_mutex.hpp"
#include "bench/cores/native/costs.hpp"
#include "bench/cores/workloads.hpp"
#include "bench/pthread_locks.hpp"

namespace lock2::cores {

Figures measure(const Request& request) {
  if (request.contestant == "costs") return measure_costs();
  Entries entries;
  entries.add("mutex", "futex", sections<bench::Glibc::Mutex>);
  entries.add("mutex", "adaptive", sections<bench::GlibcAdaptive::Mutex>);
  entries.add("mutex", "abseil", sections<bench::Abseil::Mutex>);
  entries.add("mutex", "swift", sections<models::SwiftMutex>);
  entries.add("mutex", "mcs", sections<models::McsMutex>);
  entries.add("rwlock", "glibc", sections<bench::Glibc::RwLock>);
  entries.add("rwlock", "counter", sections<models::CounterRwlock>);
  entries.add("rwlock", "slotted", sections<models::SlottedRwlock>);
  entries.add_cond<bench::Abseil::Mutex, bench::Abseil::Cond>("abseil");
  entries.add_cond<bench::Glibc::Mutex, bench::Glibc::Cond>("glibc");
  return entries.measure(request);
}

}  // namespace lock2::cores
