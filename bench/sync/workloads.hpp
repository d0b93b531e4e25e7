// The workloads of the semaphore, barrier, latch, stop_token wait, wait on an address, await and run, as templates
// over the contestant.
#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <stop_token>

#include "bench/harness.hpp"

namespace lock2::bench {

template <class T>
struct alignas(128) Apart : T {
  using T::T;
};

// Two threads hand one permit to and fro. An operation is one way.
template <class Semaphore>
Result run_ping_pong() {
  Apart<Semaphore> semaphores[2] = {Apart<Semaphore>(0), Apart<Semaphore>(0)};
  semaphores[0].release();
  return run({2}, [&](Worker& worker) {
    for (; worker.running(); ++worker.operations) {
      semaphores[worker.index].acquire();
      semaphores[1 - worker.index].release();
    }
    semaphores[1 - worker.index].release();
  });
}

// One thread submits batches of 64 jobs of 100 ns, and then waits for them. An operation is a job.
template <class Semaphore>
Result run_jobs(Crew crew) {
  constexpr unsigned kBatch = 64;
  Apart<Semaphore> jobs(0);
  Apart<Semaphore> finished(0);
  Apart<std::atomic<unsigned>> taken(0);
  Apart<std::atomic<bool>> closed(false);
  const Work job(100);
  Result result = run(crew, [&](Worker& worker) {
    if (worker.index != 0) {
      for (; jobs.acquire(), !closed; ++worker.operations) {
        job();
        if (++taken % kBatch == 0) finished.release();
      }
      return;
    }
    while (worker.running()) {
      for (unsigned count = 0; count < kBatch; ++count) jobs.release();
      finished.acquire();
    }
    closed.store(true);
    for (unsigned count = 1; count < crew.threads; ++count) jobs.release();
  });
  result.workers.erase(result.workers.begin());
  return result;
}

// Calls `meet(round)` on every thread, and ends them all after the same round. An operation is a round.
template <class Meet>
Result run_rounds(Crew crew, Meet meet) {
  Apart<std::atomic<std::uint64_t>> last(UINT64_MAX);
  Result result = run(crew, [&](Worker& worker) {
    for (std::uint64_t round = 0; round <= last.load(std::memory_order_relaxed); ++round) {
      if (worker.index == 0 && !worker.running()) last.store(round);
      meet(worker, round);
      ++worker.operations;
    }
  });
  result.workers.resize(1);
  return result;
}

template <class Barrier>
Result run_barrier(Crew crew) {
  Apart<Barrier> barrier(crew.threads);
  return run_rounds(crew, [&](Worker& /*worker*/, std::uint64_t /*round*/) { barrier.arrive_and_wait(); });
}

// A new latch for each round. Everybody has left the one before last, so its place is free.
template <class Latch>
Result run_latches(Crew crew) {
  std::array<std::optional<Apart<Latch>>, 3> latches;
  latches[0].emplace(crew.threads);
  return run_rounds(crew, [&](Worker& worker, std::uint64_t round) {
    if (worker.index == 0) latches[(round + 1) % 3].emplace(crew.threads);
    latches[round % 3]->arrive_and_wait();
  });
}

// Two threads take turns under a condition. An operation is a turn.
template <class Mutex, class Condition, bool is_stoppable>
Result run_turns() {
  struct alignas(128) {
    Mutex mutex;
    Condition changed;
    unsigned turn = 0;
  } shared;
  return run({2}, [&](Worker& worker) {
    const std::stop_source source;
    const std::stop_token token = source.get_token();
    const auto is_due = [&] { return shared.turn != 1 - worker.index; };
    for (std::unique_lock held(shared.mutex); shared.turn != 2; ++worker.operations) {
      shared.turn = worker.running() ? 1 - worker.index : 2;
      shared.changed.notify_one();
      if constexpr (is_stoppable) {
        shared.changed.wait(held, token, is_due);
      } else {
        shared.changed.wait(held, is_due);
      }
    }
  });
}

// Two threads take turns by waiting on a word. Any others only compute. An operation is a turn.
template <class Address>
Result run_address(Crew crew) {
  constexpr std::uint32_t kOver = 2;
  alignas(128) std::uint32_t word = 0;
  Result result = run(crew, [&](Worker& worker) {
    while (worker.index >= 2 && worker.running()) Work(1000)();
    for (const std::atomic_ref turn(word); worker.index < 2; ++worker.operations) {
      Address::wait(word, 1 - worker.index);
      const bool ends = turn == kOver || !worker.running();
      turn = ends ? kOver : 1 - worker.index;
      Address::wake_one(word);
      if (ends) return;
    }
  });
  result.workers.resize(2);
  return result;
}

// A queue of `capacity`. Even workers put, odd ones take. An operation is a put or a take.
template <class Mutex>
Result run_awaited_queue(Crew crew, unsigned capacity) {
  struct alignas(128) {
    Mutex mutex;
    unsigned items = 0;
    bool closed = false;
  } queue;
  return run(crew, [&](Worker& worker) {
    const bool takes = worker.index % 2 != 0;
    const auto ready = [&queue, blocked_at = takes ? 0 : capacity] {
      return queue.items != blocked_at || queue.closed;
    };
    for (bool closed = false; !closed; ++worker.operations) {
      queue.mutex.lock_when(ready);
      closed = queue.closed |= !worker.running();
      queue.items += takes ? -1 : 1;
      queue.mutex.unlock();
    }
  });
}

// Sections that change four cache lines. An operation is a section.
template <class Mutex>
Result run_combined(Crew crew, double inside_ns, double outside_ns) {
  struct alignas(128) Line {
    std::uint64_t count = 0;
  };
  struct {
    alignas(128) Mutex mutex;
    std::array<Line, 4> lines;
  } shared;
  const Work inside(inside_ns);
  const Work outside(outside_ns);
  Result result = run(crew, [&](Worker& worker) {
    for (; worker.running(); ++worker.operations, outside()) {
      shared.mutex.run([&shared, inside] {
        for (Line& line : shared.lines) ++line.count;
        inside();
      });
    }
  });
  require(shared.lines[0].count == result.operations(), "a section was lost");
  return result;
}

template <class Semaphore>
void add_semaphore(const std::string& name) {
  add("sync/ping-pong", name, run_ping_pong<Semaphore>);
  for (const Crew crew : {Crew{2}, Crew{8, false}})
    add(named("sync/jobs", crew), name, [=] { return run_jobs<Semaphore>(crew); });
}

template <class Barrier>
void add_barrier(const std::string& name) {
  for (const unsigned count : {2U, 8U, 64U})
    add(named("sync/barrier", {count}), name, [=] { return run_barrier<Barrier>({count}); });
}

template <class Latch>
void add_latch(const std::string& name) {
  for (const unsigned count : {8U, 64U})
    add(named("sync/latch", {count}), name, [=] { return run_latches<Latch>({count}); });
}

template <class Address>
void add_address(const std::string& name) {
  add("sync/address", name, [] { return run_address<Address>({2}); });
  add("sync/address-beside-busy", name, [] { return run_address<Address>({2 + cpu_count()}); });
}

template <class Mutex>
void add_await(const std::string& name) {
  for (const unsigned count : {2U, 8U}) {
    add(named("sync/await-queue", {count}), name, [=] { return run_awaited_queue<Mutex>({count}, 64); });
    add(named("sync/await-short-queue", {count}), name, [=] { return run_awaited_queue<Mutex>({count}, count / 2); });
  }
}

template <class Mutex>
void add_run(const std::string& name) {
  add("sync/run-alone", name, [] { return run_combined<Mutex>({1}, 0, 0); });
  for (const unsigned count : {2U, 8U}) {
    add(named("sync/run-tiny", {count}), name, [=] { return run_combined<Mutex>({count}, 0, 0); });
    add(named("sync/run-short", {count}), name, [=] { return run_combined<Mutex>({count}, 100, 200); });
  }
}

}  // namespace lock2::bench
