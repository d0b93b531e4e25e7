// Every lock under test, behind the standard's member names. A family has some of the types Mutex, Cond, Recursive,
// RwLock and Once, and a workload runs on each family that has what it needs.
#pragma once

#include <tuple>

// Two versions of Abseil cannot be in one program, so the workloads are built a second time for the newer peers.
#ifdef LOCK2_BENCH_NEWER_PEERS
#include "bench/peers/families.hpp"
#else
#include "bench/families.hpp"
#endif

namespace lock2::bench {

// Calls `visit.operator()<Family>()` for each family.
template <class Visit>
void for_each_family(Visit visit) {
  std::apply([&]<class... Each>(Each...) { (visit.template operator()<Each>(), ...); }, Families{});
}

}  // namespace lock2::bench
