// What the monitors keep for each thread. It is found by hashing the thread's identity, because thread-local storage
// may allocate in a plugin, and it outlives the thread, because marks point to it.
#pragma once

#include <array>

#include "lib/monitor/mark.hpp"
#include "lib/park/commons.hpp"

namespace lock2::internal::monitor {

struct Thread : lock2_bias_t {
  Hint<Nanos> burst_began;
  Hint<unsigned> burst;         // The barriers that revoking its biases has cost since then.
  Hint<unsigned> slow_entries;  // Its entries since its bias was suspended.
};

// A hash table whose entries are set once. A thread that finds no room does not bias, which costs only speed.
class Threads {
 public:
  static Thread* find_self() {
    Threads* threads = commons().monitor_threads.get();
    const std::uintptr_t self = lock2_thread_self();
    for (std::size_t probe = 0; threads != nullptr && probe < kProbes; ++probe) {
      auto* found = static_cast<Thread*>(load<kAcquire>(threads->entry(self, probe)));
      if (found == nullptr || found->thread == self) return found;
    }
    return nullptr;
  }

  static Thread* find_or_add_self() {
    if (Thread* found = find_self()) return found;
    Threads* threads = commons().monitor_threads.get_or_map();
    return threads != nullptr ? threads->add_self() : nullptr;
  }

 private:
  static constexpr unsigned kBits = limits::kMonitorThreadBits;
  static constexpr std::size_t kProbes = 8;

  void*& entry(std::uintptr_t self, std::size_t probe) { return table_[(spread<kBits>(self) + probe) % table_.size()]; }

  LOCK2_NOINLINE Thread* add_self() {
    const std::uintptr_t self = lock2_thread_self();
    Thread* added = nullptr;
    for (std::size_t probe = 0; probe < kProbes; ++probe) {
      if (load<kRelaxed>(entry(self, probe)) != nullptr) continue;
      if (added == nullptr) added = static_cast<Thread*>(platform::map_forever(sizeof(Thread)));
      if (added == nullptr) break;
      added->thread = self;
      if (cas<kRelease>(entry(self, probe), nullptr, added)) return added;
    }
    return nullptr;
  }

  std::array<void*, std::size_t{1} << kBits> table_;
};

}  // namespace lock2::internal::monitor
