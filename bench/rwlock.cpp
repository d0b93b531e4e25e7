// The rwlock's workloads.
#include "bench/contestants.hpp"
#include "bench/sections.hpp"

namespace lock2::bench {
namespace {

struct Mix {
  Crew crew;
  std::uint32_t writes_in_1000;
  std::uint32_t locks = 1;
  double inside_ns = 0;
  double outside_ns = 0;
};

const std::pair<const char*, Mix> kMixes[] = {
    {"rw-rare-2", {{2}, 1}},
    {"rw-rare-8", {{8}, 1}},
    {"rw-often-2", {{2}, 200}},
    {"rw-often-4", {{4}, 200}},
    {"rw-some-4", {{4}, 20}},
    {"rw-mixed-2", {{2}, 200, 1, 50, 200}},
    {"rw-mixed-8", {{8}, 50, 1, 50, 200}},
    {"rw-long-8", {{8}, 20, 1, 5000}},
    {"rw-solo-read", {{1}, 0}},
    {"rw-solo-write", {{1}, 1000}},
    {"rw-many-1", {{1}, 200, 4096}},
    {"rw-many-2", {{2}, 200, 4096}},
};

template <class RwLock>
Result run_mix(const Mix& mix) {
  // The data has a line of its own, as it would behind any lock that is larger than a word or two.
  struct Table {
    alignas(64) RwLock lock;
    alignas(64) volatile std::uint64_t versions[2];
  };
  const auto tables = std::make_unique<Table[]>(mix.locks);
  const Work inside(mix.inside_ns);
  const Work outside(mix.outside_ns);
  return run(mix.crew, [&, mix](Worker& worker) {
    for (; worker.running(); ++worker.operations) {
      Table& table = tables[worker.random(mix.locks)];
      if (worker.random(1000) < mix.writes_in_1000) {
        table.lock.lock();
        table.versions[0] = table.versions[0] + 1;
        inside();
        table.versions[1] = table.versions[1] + 1;
        table.lock.unlock();
      } else {
        table.lock.lock_shared();
        const std::uint64_t first = table.versions[0];
        inside();
        if (first != table.versions[1]) require(false, "a rwlock let a reader see a write in progress");
        table.lock.unlock_shared();
      }
      outside();
    }
  });
}

const bool kRegistered =
    (for_each_family([]<class Family>() {
       if constexpr (requires { typename Family::RwLock; }) {
         for (const auto& [name, mix] : kMixes) {
           add(name, Family::kName, [&mix = mix] { return run_mix<typename Family::RwLock>(mix); });
         }
       }
     }),
     true);

}  // namespace
}  // namespace lock2::bench
