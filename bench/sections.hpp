// The general mutex workload: threads that pick a lock, work inside it, and work outside it.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <memory>
#include <mutex>

#include "bench/harness.hpp"

namespace lock2::bench {

enum class Holder : std::uint8_t { kComputes, kCallsKernel, kSleepsSometimes };

struct Shape {
  Crew crew;
  double inside_ns = 0;
  double outside_ns = 0;
  std::uint32_t locks = 1;
  bool nested = false;  // A second, shared lock is taken inside the first.
  Holder holder = Holder::kComputes;
  bool times_waits = false;
  std::uint32_t in_turn = 1;  // Sets of `locks`, which each thread goes round.
  std::uint32_t burst = 0;    // Operations between two gaps.
  double gap_ns = 0;
  unsigned idle_us = 0;  // Asleep between operations, on average. It makes the load light.
};

template <class Lock>
struct alignas(64) Guarded {
  Lock lock;
  std::uint64_t count = 0;
};

inline void hold(Holder holder, Worker& worker) {
  constexpr std::uint32_t kSleepOneIn = 100;
  if (holder == Holder::kCallsKernel) getppid();
  if (holder == Holder::kSleepsSometimes && worker.random(kSleepOneIn) == 0) usleep(50);
}

template <class Mutex>
Result run_sections(const Shape& shape) {
  const std::uint32_t all_locks = shape.locks * shape.in_turn;
  const auto stripes = std::make_unique<Guarded<Mutex>[]>(all_locks + 1);
  Guarded<Mutex>& inner = stripes[all_locks];
  const Work gap(shape.gap_ns);
  const Work inside(shape.inside_ns);
  const Work outside(shape.outside_ns);
  // Reading the clock would drown short sections, so only some of their waits are timed.
  const std::uint64_t timed_mask = shape.inside_ns + shape.outside_ns < 2000 && shape.idle_us == 0 ? 127 : 0;
  const bool bare = all_locks == 1 && shape.burst == 0 && shape.inside_ns + shape.outside_ns == 0 && !shape.nested &&
                    shape.holder == Holder::kComputes && !shape.times_waits;

  const auto body = [&, shape](Worker& worker) {
    std::uint64_t done = 0;
    for (Guarded<Mutex>& only = stripes[0]; bare && worker.running(); ++done) {
      const std::lock_guard held(only.lock);
      ++only.count;
    }
    for (std::uint32_t first = 0; worker.running(); ++done) {
      Guarded<Mutex>& stripe = stripes[first + worker.random(shape.locks)];
      first = first + shape.locks == all_locks ? 0 : first + shape.locks;
      const bool timed = shape.times_waits && (done & timed_mask) == 0;
      const std::int64_t start = timed ? now_ns() : 0;
      stripe.lock.lock();
      const std::int64_t end = timed ? now_ns() : 0;
      ++stripe.count;
      inside();
      if (shape.nested) {
        const std::lock_guard held(inner.lock);
        ++inner.count;
      }
      hold(shape.holder, worker);
      stripe.lock.unlock();
      if (timed) {
        worker.waits.push_back(end - start);
        worker.saw(end);
      }
      outside();
      worker.idle(shape.idle_us);
      if (shape.burst != 0 && worker.random(shape.burst) == 0) gap();
    }
    worker.operations = done;
  };
  // Shares mean little until every thread has had a few time slices. The sweep only has to outlast starting them.
  const double threads_per_length = (shape.times_waits ? 32.0 : 4.0) * cpu_count();
  Result result = run(shape.crew, body, {}, std::max(1.0, shape.crew.threads / threads_per_length));

  std::uint64_t counted = 0;
  for (std::uint32_t index = 0; index < all_locks; ++index) counted += stripes[index].count;
  require(counted == result.operations(), "a mutex lost an update");
  return result;
}

}  // namespace lock2::bench
