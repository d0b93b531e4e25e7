#include "bench/cores/sim/scheduler.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace lock2::cores::sim {
namespace {

constexpr Nanos kSlice = 3'000'000;
constexpr Nanos kSleeperCredit = kSlice;  // How far behind the others a thread that has slept may be placed.
constexpr Nanos kWakeupLead = 1'000'000;  // How far behind the running thread it must be to preempt it.

struct Core {
  Thread* running = nullptr;
  std::vector<Thread*> queue;
  Nanos turn_ends = 0;
  Nanos floor = 0;  // The least virtual runtime of its threads. It never falls.
};

std::vector<Core> cores;
Nanos cpu_used;

void account(Core& core, Nanos time) {
  Thread& thread = *core.running;
  const Nanos ran = std::max<Nanos>(time - thread.on_core_since, 0);
  cpu_used += ran;
  thread.on_core_since += ran;
  thread.virtual_runtime += ran;
  Nanos least = thread.virtual_runtime;
  for (const Thread* queued : core.queue) least = std::min(least, queued->virtual_runtime);
  core.floor = std::max(core.floor, least);
}

void migrate(Thread& thread, Core& to) {
  thread.virtual_runtime += to.floor - cores[thread.core].floor;
  thread.core = static_cast<unsigned>(&to - cores.data());
}

// Returns when the thread's own code starts.
Nanos install(Core& core, Thread& thread, Nanos time) {
  core.running = &thread;
  core.turn_ends = time + roughly(kSlice);
  thread.on_core_since = time;
  thread.store_stall = 0;
  return time + costs.context_switch;
}

auto most_deserving(Core& core) { return std::ranges::min_element(core.queue, {}, &Thread::virtual_runtime); }

// Runs the next thread of `from`'s queue on `core`.
void dispatch(Core& core, Core& from) {
  const auto place = most_deserving(from);
  Thread& next = **place;
  from.queue.erase(place);
  migrate(next, core);
  resume(next, install(core, next, current->clock));
}

Core& busiest() {
  return *std::ranges::max_element(cores, {}, [](const Core& core) { return core.queue.size(); });
}

void step_aside(Core& core) {
  dispatch(core, core);
  core.queue.push_back(current);
  suspend();
}

// The thread's last core if that is idle, else an idle one, on the same socket if possible, else its last core.
Core& place(const Thread& thread) {
  Core* best = &cores[thread.core];
  for (unsigned step = 0; step < cores.size(); ++step) {
    const unsigned index = (thread.core + step) % cores.size();
    if (cores[index].running != nullptr) continue;
    best = &cores[index];
    if (socket_of(index) == socket_of(thread.core)) break;
  }
  return *best;
}

// Once a slice, a core takes a thread from one that has at least two more.
void balance(Core& core) {
  Core& from = busiest();
  if (from.queue.size() < core.queue.size() + 2) return;
  core.queue.push_back(from.queue.back());
  from.queue.pop_back();
  migrate(*core.queue.back(), core);
}

}  // namespace

void start_cores(unsigned count, unsigned thread_count) {
  cores.resize(count);
  crowded = thread_count > count;
  for (unsigned index = 0; index < thread_count; ++index) threads[index].core = index % count;
}

unsigned socket_of(unsigned core) { return core % costs.sockets; }

void take_core() {
  Thread& me = *current;
  Core& core = place(me);
  migrate(me, core);
  if (core.running != nullptr) account(core, me.clock);
  me.virtual_runtime = std::max(me.virtual_runtime, core.floor - kSleeperCredit);
  if (core.running == nullptr) {
    me.clock = install(core, me, me.clock + std::max<Nanos>(roughly(costs.wake_latency) - costs.context_switch, 0));
    return;
  }
  if (core.running->virtual_runtime - me.virtual_runtime > kWakeupLead) core.turn_ends = me.clock;
  core.queue.push_back(&me);
  suspend();
}

void leave_core() {
  Core& core = cores[current->core];
  account(core, current->clock);
  core.running = nullptr;
  if (!crowded) return;
  Core& from = core.queue.empty() ? busiest() : core;
  if (!from.queue.empty()) dispatch(core, from);
}

void allow_preemption() {
  catch_up();
  Core& core = cores[current->core];
  if (current->clock < core.turn_ends || !crowded) return;
  account(core, current->clock);
  balance(core);
  core.turn_ends = current->clock + roughly(kSlice);
  if (!core.queue.empty() && (*most_deserving(core))->virtual_runtime < current->virtual_runtime) step_aside(core);
}

void compute(Nanos duration) {
  duration += std::exchange(current->interrupted, 0);
  for (; crowded && duration > kPreemptionDelay; duration -= kPreemptionDelay) {
    current->clock += kPreemptionDelay;
    allow_preemption();
  }
  current->clock += duration;
}

void yield() {
  compute(roughly(costs.yield));
  if (!crowded) return;
  catch_up();
  Core& core = cores[current->core];
  account(core, current->clock);
  if (!core.queue.empty()) step_aside(core);
}

unsigned interrupt_others(Nanos duration) {
  unsigned count = 0;
  for (const Core& core : cores) {
    if (core.running == nullptr || core.running == current) continue;
    core.running->interrupted += duration;
    ++count;
  }
  return count;
}

Nanos cpu_time() {
  for (Core& core : cores) {
    if (core.running != nullptr) account(core, current->clock);
  }
  return cpu_used;
}

}  // namespace lock2::cores::sim
