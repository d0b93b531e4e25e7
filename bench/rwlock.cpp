// The rwlock's workloads.
#include <map>
#include <shared_mutex>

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
  unsigned sleep_us = 0;  // Inside. It needs no CPU, so it shows on few cores how many threads overlap.
};

std::map<std::string, Mix> mixes() {
  std::map<std::string, Mix> all{
      {"solo-read", {{1}, 0}},
      {"solo-write", {{1}, 1000}},
      {"sleeping-64", {.crew = {64, false}, .writes_in_1000 = 20, .sleep_us = 200}},
  };
  const auto on = [&](const char* name, const std::set<unsigned>& counts, Mix mix) {
    for (const unsigned threads : scaled(counts)) {
      mix.crew = {threads};
      all[named(name, mix.crew)] = mix;
    }
  };
  on("rare", {2, 8}, {{}, 1});
  on("often", {2, 4}, {{}, 200});
  on("some", {4}, {{}, 20});
  on("mixed", {8}, {{}, 50, 1, 50, 200});
  all["mixed-2"] = {{2}, 200, 1, 50, 200};
  on("long", {8}, {{}, 20, 1, 5000});
  on("many", {1, 2}, {{}, 200, 4096});
  return all;
}

template <class RwLock>
Result run_mix(const Mix& mix) {
  // The data has a line of its own, as it would behind any lock that is larger than a word or two.
  struct Table {
    alignas(64) RwLock lock;
    alignas(64) volatile std::uint64_t versions[2];
  };
  const auto tables = std::make_unique<Table[]>(mix.locks);
  const auto inside = [work = Work(mix.inside_ns), sleep_us = mix.sleep_us] {
    work();
    if (sleep_us != 0) usleep(sleep_us);
  };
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

// One thread, whose reads take the lock twice, as a getter that calls a getter does. One operation in ten writes.
template <class RwLock>
Result run_nested_reads() {
  RwLock lock;
  return run({1}, [&](Worker& worker) {
    for (; worker.running(); ++worker.operations) {
      if (worker.operations % 10 == 0) {
        const std::lock_guard held(lock);
      } else {
        const std::shared_lock outer(lock);
        const std::shared_lock inner(lock);
      }
    }
  });
}

template <class Family>
void add_workloads() {
  using RwLock = typename Family::RwLock;
  for (const auto& [name, mix] : mixes()) {
    add("rwlock/" + name, Family::kName, [mix = mix] { return run_mix<RwLock>(mix); });
  }
  add("rwlock/nested-read", Family::kName, run_nested_reads<RwLock>);
}

const bool kRegistered = (for_each_family([]<class Family>() {
                            if constexpr (requires { typename Family::RwLock; }) add_workloads<Family>();
                          }),
                          true);

}  // namespace
}  // namespace lock2::bench
