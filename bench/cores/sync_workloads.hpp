// The workloads of combining, and of barriers and latches.
#pragma once

#include "bench/cores/workloads.hpp"

namespace lock2::cores {

// As `sections` on one lock, through its `run` if it has one.
template <class Lock>
Figures combined(const Request& request) {
  const Load& load = request.load;
  Guarded<Lock>& guarded = make_guarded<Lock>(load)[0];
  const auto section = [&guarded, &load] {
    guarded.occupancy.enter(true);
    guarded.use(true);
    work_inside(load);
    guarded.occupancy.leave(true);
  };
  return run(request, [&] {
    while (running()) {
      const Nanos start = stopwatch();
      if constexpr (requires { guarded.lock.run(section); }) {
        guarded.lock.run(section);
      } else {
        const std::lock_guard held(guarded.lock);
        section();
      }
      tally(stopwatch() - start);
      work_outside(load);
    }
  });
}

// Every thread works and then meets the others. They all end after the same round.
template <class Barrier>
Figures rounds(const Request& request) {
  Barrier& barrier = make<Barrier>(1)[0];
  barrier.expect(request.load.threads);
  std::uint64_t last = UINT64_MAX;
  return run(request, [&] {
    for (std::uint64_t round = 0; round <= last; ++round) {
      if (!running() && self() == 0) last = round;
      work_outside(request.load);
      const Nanos start = stopwatch();
      barrier.arrive_and_wait(round);
      tally(stopwatch() - start);
    }
  });
}

}  // namespace lock2::cores
