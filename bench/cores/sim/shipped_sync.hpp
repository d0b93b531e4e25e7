// lock2's monitor, combining, barrier and latch, with the member functions that the workloads call.
#pragma once

#include <lock2/barrier.h>
#include <lock2/combine.h>
#include <lock2/latch.h>
#include <lock2/monitor.h>

#include "bench/cores/world.hpp"

namespace lock2::cores::shipped {

struct JavaMonitor {
  void lock() { lock2_monitor_enter(&raw); }
  void unlock() { lock2_monitor_exit(&raw); }

  lock2_monitor_t raw;
};

struct Combiner {
  // The section is the same object for every thread, and is never written. So it costs what a copy in the offer does.
  template <class Section>
  void run(const Section& section) {
    lock2_mutex_run(
        &raw, [](void* body) { (*static_cast<Section*>(body))(); }, const_cast<Section*>(&section));
  }

  lock2_mutex_t raw;
};

struct Barrier {
  void expect(unsigned threads) { raw = LOCK2_BARRIER_INIT(threads); }
  void arrive_and_wait(std::uint64_t /*round*/) { lock2_barrier_arrive_and_wait(&raw); }

  lock2_barrier_t raw;
};

// A latch for each round. Everybody has left the one before last, so its place is free.
struct Latches {
  struct alignas(128) Place {
    lock2_latch_t latch;
  };

  void expect(unsigned threads) { places[0].latch = LOCK2_LATCH_INIT(count = threads); }

  void arrive_and_wait(std::uint64_t round) {
    if (self() == 0) lock2_wait_group_add(&places[(round + 1) % 3].latch.group, count);
    lock2_latch_count_down(&places[round % 3].latch, 1);
    lock2_latch_wait(&places[round % 3].latch);
  }

  Place places[3];
  unsigned count;
};

}  // namespace lock2::cores::shipped
