// The monitor against std::recursive_mutex, which is glibc's, and lock2's mutex.
// Synchronized.java has four of these workloads.
#include <array>
#include <lock2/monitor.hpp>
#include <lock2/mutex.hpp>
#include <memory>
#include <mutex>

#include "bench/sections.hpp"

namespace lock2::bench {
namespace {

template <class Lock>
struct Object {
  void update() {
    const std::lock_guard held(lock);
    ++count;
  }

  Lock lock;
  std::uint64_t count = 0;
};

// The producer makes objects in a ring, so that no allocator is measured, and passes them on in batches. Each side
// enters each object once, and an operation is one object.
template <class Lock>
Result run_handoff() {
  constexpr std::uint64_t kBatch = 64;
  struct Ring {
    std::array<Object<Lock>, 16 * kBatch> objects;
    alignas(128) std::atomic<std::uint64_t> produced;
    alignas(128) std::atomic<std::uint64_t> consumed;
  };
  const auto ring = std::make_unique<Ring>();
  return run({2}, [&ring = *ring](Worker& worker) {
    const bool produces = worker.index == 0;
    for (std::uint64_t done = 0, limit = 0; worker.running();) {
      if (done == limit) {
        limit = produces ? ring.consumed.load() + ring.objects.size() : ring.produced.load();
        continue;
      }
      for (const std::uint64_t end = done + kBatch; done < end; ++done) {
        Object<Lock>& object = ring.objects[done % ring.objects.size()];
        if (produces) std::construct_at(&object);
        object.update();
        if (!produces && object.count != 2) require(false, "an object lost an update");
      }
      (produces ? ring.produced : ring.consumed).store(done, std::memory_order_release);
      if (!produces) worker.operations = done;
    }
  });
}

template <class Lock>
void add_contestant(const char* name) {
  add("monitor/solo", name, [] { return run_sections<Lock>({.crew = {1}}); });
  add("monitor/shared-4", name, [] { return run_sections<Lock>({.crew = {4}}); });
  add("monitor/random-2", name, [] { return run_sections<Lock>({.crew = {2}, .locks = 4096}); });
  for (const unsigned threads : {2U, 4U, 8U}) {
    add(named("monitor/short", {threads}), name,
        [=] { return run_sections<Lock>({.crew = {threads}, .inside_ns = 50, .outside_ns = 200}); });
    add(named("monitor/medium", {threads}), name,
        [=] { return run_sections<Lock>({.crew = {threads}, .inside_ns = 500, .outside_ns = 2000}); });
  }
  add("monitor/random-2-of-16", name, [] { return run_sections<Lock>({.crew = {2}, .locks = 16}); });
  add("monitor/handoff", name, run_handoff<Lock>);
}

// A process's first entry registers for membarrier, which takes milliseconds once there are threads.
const bool kWarm = (Object<monitor>().update(), true);

const bool kRegistered = (add_contestant<monitor>("lock2"), add_contestant<mutex>("lock2-mutex"),
                          add_contestant<std::recursive_mutex>("glibc"), true);

}  // namespace
}  // namespace lock2::bench
