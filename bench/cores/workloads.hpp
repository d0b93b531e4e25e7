// The workloads, as templates over the contestant. To add one, write it here, enter its contestants in
// sim/contestants.cpp, and name it in driver/points.py.
#pragma once

#include <array>
#include <mutex>

#include "bench/cores/world.hpp"

namespace lock2::cores {

// A lock and the data that it guards: `lines` cache lines, or with none a word beside the lock.
template <class Lock>
struct alignas(128) Guarded {
  struct alignas(128) Line {
    Word word;
  };

  void use(bool writes) {
    if (lines.empty()) touch(beside, writes);
    for (Line& line : lines) touch(line.word, writes);
  }

  Lock lock;
  Word beside;
  alignas(128) std::span<Line> lines;
  Occupancy occupancy;
};

template <class Lock>
std::span<Guarded<Lock>> make_guarded(const Load& load) {
  const auto all = make<Guarded<Lock>>(std::size_t{load.locks} * load.in_turn);
  for (auto& one : all) one.lines = make<typename Guarded<Lock>::Line>(load.lines);
  return all;
}

// Fixed times would lock the threads in step.
inline void work_inside(const Load& load) { work(load.inside - load.inside / 2 + random(load.inside)); }
inline void work_outside(const Load& load) { work(random(2 * load.outside + 1)); }

template <class Lock>
void acquire(Lock& lock, bool writes) {
  if constexpr (requires { lock.lock_shared(); }) {
    if (!writes) return lock.lock_shared();
  }
  lock.lock();
}

template <class Lock>
void release(Lock& lock, bool writes) {
  if constexpr (requires { lock.unlock_shared(); }) {
    if (!writes) return lock.unlock_shared();
  }
  lock.unlock();
}

inline constexpr unsigned kMaxHeld = 8;

// Each operation takes `held` of the locks in ascending order, works inside them, and then works outside.
// There are `in_turn` sets of locks, and each thread goes round them.
template <class Lock>
Figures sections(const Request& request) {
  const Load& load = request.load;
  const auto shards = make_guarded<Lock>(load);
  const unsigned choices = load.locks / load.held;
  return run(request, [&] {
    std::array<Guarded<Lock>*, kMaxHeld> chosen{};
    const std::span held(chosen.data(), load.held);
    for (unsigned first = 0; running(); first = (first + load.locks) % shards.size()) {
      const bool writes = load.write_every == 0 || random(load.write_every) == 0;
      Nanos waited = 0;
      for (unsigned level = 0; level < load.held; ++level) {
        Guarded<Lock>& shard = *(held[level] = &shards[first + level * choices + random(choices)]);
        const Nanos start = stopwatch();
        acquire(shard.lock, writes);
        waited += stopwatch() - start;
        shard.occupancy.enter(writes);
        shard.use(writes);
      }
      work_inside(load);
      for (unsigned level = load.held; level-- != 0;) {
        held[level]->occupancy.leave(writes);
        release(held[level]->lock, writes);
      }
      tally(waited);
      work_outside(load);
      if (load.burst != 0 && random(load.burst) == 0) work(random(2 * load.gap + 1));
    }
  });
}

// What the workloads on a condition share: a mutex over some state, and a way to end the run with nobody left waiting.
template <class Mutex, class Cond>
class Monitor {
 public:
  explicit Monitor(const Load& load) : load_(load), guarded_(make_guarded<Mutex>(load)[0]) {}

  // One operation: waits on `cond` until `ready`, then calls `change` under the mutex. False once the run is over.
  bool when(Cond& cond, const auto& ready, const auto& change) {
    const Nanos start = stopwatch();
    const std::lock_guard held(guarded_.lock);
    if (!await(cond, ready)) return false;
    guarded_.occupancy.enter(true);
    guarded_.use(true);
    work_inside(load_);
    guarded_.occupancy.leave(true);
    change();
    tally(stopwatch() - start);
    return true;
  }

  // The caller holds the mutex.
  bool await(Cond& cond, const auto& ready) {
    for (;; cond.wait(guarded_.lock)) {
      touch(guarded_.beside, false);
      if (!running()) break;
      if (ready()) return true;
    }
    filled.notify_all();
    drained.notify_all();
    return false;
  }

  // Changes a word of the state, which is taken to lie beside the mutex.
  void set(unsigned& state, unsigned value) {
    touch(guarded_.beside, true);
    state = value;
  }

  Cond& filled = make<Cond>(1)[0];
  Cond& drained = make<Cond>(1)[0];

 private:
  const Load& load_;
  Guarded<Mutex>& guarded_;
};

// Half of the threads put items into a queue of 16, and the others take them. Each notifies one, after it unlocks.
template <class Mutex, class Cond>
Figures queue(const Request& request) {
  constexpr unsigned kCapacity = 16;
  Monitor<Mutex, Cond> monitor(request.load);
  unsigned items = 0;
  return run(request, [&] {
    const bool puts = self() % 2 == 0;
    const auto ready = [&] { return items != (puts ? kCapacity : 0); };
    const auto change = [&] { monitor.set(items, puts ? items + 1 : items - 1); };
    while (monitor.when(puts ? monitor.drained : monitor.filled, ready, change)) {
      (puts ? monitor.filled : monitor.drained).notify_one();
      work_outside(request.load);
    }
  });
}

// One thread submits jobs, `gap` apart, and notifies all the others of each. A job takes `outside`.
template <class Mutex, class Cond>
Figures pool(const Request& request) {
  const Load& load = request.load;
  Monitor<Mutex, Cond> monitor(load);
  unsigned jobs = 0;
  const auto has_room = [&] { return jobs < load.threads; };
  const auto has_job = [&] { return jobs != 0; };
  const auto submit = [&] { monitor.set(jobs, jobs + 1); };
  const auto take = [&] {
    if (!has_room()) monitor.drained.notify_one();
    monitor.set(jobs, jobs - 1);
  };
  return run(request, [&] {
    if (self() != 0) {
      while (monitor.when(monitor.filled, has_job, take)) work_outside(load);
      return;
    }
    while (monitor.when(monitor.drained, has_room, submit)) {
      monitor.filled.notify_all();
      work(random(2 * load.gap + 1));
    }
  });
}

// The last thread to arrive notifies all, while it holds the mutex.
template <class Mutex, class Cond>
Figures barrier(const Request& request) {
  Monitor<Mutex, Cond> monitor(request.load);
  unsigned arrivals = 0;
  const unsigned threads = request.load.threads;
  const auto at_once = [] { return true; };
  const auto arrive = [&] {
    const unsigned round = arrivals / threads;
    monitor.set(arrivals, arrivals + 1);
    if (arrivals % threads == 0) return monitor.filled.notify_all();
    monitor.await(monitor.filled, [&] { return arrivals / threads != round; });
  };
  return run(request, [&] {
    while (monitor.when(monitor.filled, at_once, arrive)) work_outside(request.load);
  });
}

// The contestants of a program, by workload and name.
class Entries {
 public:
  using Workload = Figures (*)(const Request&);

  void add(const std::string& workload, const std::string& name, Workload run) { all_[workload + "/" + name] = run; }

  template <class Mutex, class Cond>
  void add_cond(const std::string& name) {
    add("queue", name, queue<Mutex, Cond>);
    add("pool", name, pool<Mutex, Cond>);
    add("barrier", name, barrier<Mutex, Cond>);
  }

  [[nodiscard]] Figures measure(const Request& request) const {
    const std::string name = request.load.workload + "/" + request.contestant;
    if (!all_.contains(name)) fail("no such contestant: " + name);
    return all_.at(name)(request);
  }

 private:
  std::map<std::string, Workload> all_;
};

}  // namespace lock2::cores
