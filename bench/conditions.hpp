// Workloads on a condition variable.
#pragma once

#include <algorithm>
#include <mutex>

#include "bench/harness.hpp"

namespace lock2::bench {

template <class Family>
struct Shared {
  void stop() {
    const std::lock_guard held(mutex);
    stopped = true;
    for (auto& cond : conds) cond.notify_all();
  }

  alignas(64) typename Family::Mutex mutex;
  bool stopped = false;
  std::uint64_t count = 0;
  typename Family::Cond conds[2];
};

// Even workers put, odd ones take. An operation is a put or a take.
template <class Family>
Result run_queue(Crew crew, std::uint64_t capacity) {
  Shared<Family> queue;
  const auto body = [&](Worker& worker) {
    const unsigned takes = worker.index % 2;
    for (;; ++worker.operations) {
      const std::lock_guard held(queue.mutex);
      while (queue.count == (takes != 0 ? 0 : capacity) && !queue.stopped) queue.conds[takes].wait(queue.mutex);
      if (queue.stopped) return;
      queue.count += takes != 0 ? -1 : 1;
      queue.conds[1 - takes].notify_one();
    }
  };
  return run(crew, body, [&] { queue.stop(); });
}

// A barrier: the last to arrive wakes all the others. The first worker sleeps for about `idle_us` in each round.
template <class Family>
Result run_broadcast(Crew crew, double step_ns = 0, unsigned idle_us = 0) {
  const Work step(step_ns);
  Shared<Family> barrier;
  const auto body = [&](Worker& worker) {
    for (;; ++worker.operations) {
      step();
      if (worker.index == 0) worker.idle(idle_us);
      const std::lock_guard held(barrier.mutex);
      const std::uint64_t round = barrier.count++ / crew.threads;
      if (barrier.count % crew.threads == 0) barrier.conds[0].notify_all();
      while (barrier.count / crew.threads == round && !barrier.stopped) barrier.conds[0].wait(barrier.mutex);
      if (barrier.stopped) return;
    }
  };
  return run(crew, body, [&] { barrier.stop(); });
}

struct Pool {
  Crew workers;
  double job_ns;
  double gap_ns;  // The submitter's own work for each job.
  bool notifies_inside = false;
  unsigned idle_us = 0;  // The submitter's sleep after each job, on average.
};

// One more thread submits jobs, up to one for each worker, and notifies all the workers of each. An operation is a job.
template <class Family>
Result run_pool(const Pool& pool) {
  Shared<Family> jobs;
  auto& has_job = jobs.conds[0];
  auto& has_room = jobs.conds[1];
  const Work job(pool.job_ns);
  const Work gap(pool.gap_ns);
  const auto submit = [&] {
    std::unique_lock held(jobs.mutex);
    while (jobs.count == pool.workers.threads && !jobs.stopped) has_room.wait(jobs.mutex);
    if (jobs.stopped) return false;
    ++jobs.count;
    if (!pool.notifies_inside) held.unlock();
    has_job.notify_all();
    return true;
  };
  const auto take = [&] {
    const std::lock_guard held(jobs.mutex);
    while (jobs.count == 0 && !jobs.stopped) has_job.wait(jobs.mutex);
    if (jobs.stopped) return false;
    if (jobs.count-- == pool.workers.threads) has_room.notify_one();
    return true;
  };
  const auto body = [&](Worker& worker) {
    for (; worker.index == 0 && submit(); worker.idle(pool.idle_us)) gap();
    for (; take(); ++worker.operations) job();
  };
  // Starting and ending hundreds of threads takes milliseconds.
  const double length = std::max(1.0, pool.workers.threads / (32.0 * cpu_count()));
  const auto stop = [&] { jobs.stop(); };
  Result result = run({pool.workers.threads + 1, pool.workers.pinned}, body, stop, length);
  result.workers.erase(result.workers.begin());
  return result;
}

}  // namespace lock2::bench
