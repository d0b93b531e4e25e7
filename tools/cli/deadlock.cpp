#include "tools/cli/deadlock.hpp"

#include <algorithm>

namespace lock2::cli {
namespace {

using record::Acquisition;

// A thread that relocks its own mutex may be using it as a semaphore, which another thread is about to unlock.
constexpr std::chrono::seconds kRelockPatience{1};

// A copy of a waiting thread's record.
struct Waiter {
  record::Process process;
  record::ThreadId id;
  Acquisition wanted;
  std::vector<Acquisition> holds;
};

Waiter copy_of(const record::Thread& thread, bool with_own_mutex) {
  Waiter waiter{thread.process, thread.owner, thread.wanted, {}};
  for (std::uint32_t index = 0; index < std::min(thread.hold_count.load(), record::kMaxHolds); ++index) {
    const record::Hold& hold = thread.holds[index];
    const bool is_own_mutex = hold.acquisition.identity() == waiter.wanted.identity() && !waiter.wanted.is_rwlock;
    if (hold.lock != nullptr && (with_own_mutex || !is_own_mutex)) waiter.holds.push_back(hold.acquisition);
  }
  return waiter;
}

class WaitGraph {
 public:
  explicit WaitGraph(const std::vector<Waiter>& waiters) : waiters_(waiters) {
    for (const Waiter& waiter : waiters) {
      for (const Acquisition& hold : waiter.holds) obstacles_[key(waiter, hold)].push_back({&waiter, &hold});
      if (waiter.wanted.is_rwlock && !waiter.wanted.shared) {
        obstacles_[key(waiter, waiter.wanted)].push_back({&waiter, nullptr});
      }
    }
  }

  Cycle find_cycle() {
    for (const Waiter& waiter : waiters_) {
      if (search({&waiter, nullptr})) break;
    }
    Cycle cycle;
    for (const auto& [waiter, hold] : trail_) {
      cycle.push_back({waiter->process, waiter->id.tid, hold != nullptr ? *hold : Acquisition{}, waiter->wanted});
    }
    return cycle;
  }

 private:
  // With no hold, it is a writer that waits for the lock.
  struct Obstacle {
    const Waiter* waiter;
    const Acquisition* hold;
  };

  static std::uint64_t key(const Waiter& waiter, const Acquisition& acquisition) {
    return record::mix(acquisition.identity(), waiter.process.serial);
  }

  // Depth first. On success the trail is the cycle.
  bool search(Obstacle step) {
    if (!visited_.insert(step.waiter).second) {
      const auto again =
          std::find_if(trail_.begin(), trail_.end(), [&](const Obstacle& past) { return past.waiter == step.waiter; });
      if (again == trail_.end()) return false;
      *again = step;
      trail_.erase(trail_.begin(), again);
      return true;
    }
    trail_.push_back(step);
    const Acquisition& wanted = step.waiter->wanted;
    for (const Obstacle& next : obstacles_[key(*step.waiter, wanted)]) {
      const bool blocks = next.hold != nullptr ? !(wanted.shared && next.hold->shared) : wanted.yields_to_writers;
      if (blocks && search(next)) return true;
    }
    trail_.pop_back();
    return false;
  }

  const std::vector<Waiter>& waiters_;
  std::unordered_map<std::uint64_t, std::vector<Obstacle>> obstacles_;
  std::unordered_set<const Waiter*> visited_;
  std::vector<Obstacle> trail_;
};

}  // namespace

// Each copy lies between two readings of the same `wait`, the first from the last look. So all the copies were true
// together, between the two looks.
Cycle DeadlockWatch::look() {
  const Clock::time_point now = Clock::now();
  std::map<std::uint32_t, Sighting> sightings;
  std::vector<Waiter> stuck;
  for (std::uint32_t index = 0; index < recording_.threads_in_use(); ++index) {
    const record::Thread& thread = recording_.threads[index];
    const std::uint64_t wait = thread.wait;
    if (wait % 2 == 0) continue;
    const auto last = sightings_.find(index);
    const bool seen_before = last != sightings_.end() && last->second.wait == wait;
    sightings[index] = {wait, seen_before ? last->second.since : now};
    if (!seen_before) continue;
    Waiter waiter = copy_of(thread, now - last->second.since >= kRelockPatience);
    std::atomic_thread_fence(std::memory_order_acquire);
    if (thread.wait == wait && waiter.id.is_alive()) stuck.push_back(std::move(waiter));
  }
  sightings_ = std::move(sightings);
  return WaitGraph(stuck).find_cycle();
}

}  // namespace lock2::cli
