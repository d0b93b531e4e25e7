#include "tools/cli/check/deadlock.hpp"

#include "tools/cli/shared/rings.hpp"
#include "tools/cli/shared/thread_ids.hpp"

namespace lock2::cli {
namespace {

using record::Acquisition;

// A copy of a waiting thread's record.
struct Waiter {
  record::Process process;
  record::ThreadId id;
  Acquisition wanted;
  std::vector<Acquisition> holds;

  [[nodiscard]] std::uint64_t key_of(const Acquisition& lock) const {
    return record::mix(lock.identity(), process.serial);
  }

  // The hold by which it is in the way of a thread that wants `lock`, or null.
  [[nodiscard]] const Acquisition* hold_against(const Acquisition& lock) const {
    const auto found = std::ranges::find_if(holds, [&](const Acquisition& hold) {
      return hold.identity() == lock.identity() && waits_for(lock.mode, hold.mode);
    });
    return found != holds.end() ? &*found : nullptr;
  }
};

Waiter copy_of(const record::Thread& thread, bool with_own_mutex) {
  Waiter waiter{thread.process, thread.owner, thread.wanted, {}};
  thread.for_each_hold([&](const Acquisition& hold) {
    const bool is_own_mutex = hold.identity() == waiter.wanted.identity() && !waiter.wanted.is_rwlock;
    if (with_own_mutex || !is_own_mutex) waiter.holds.push_back(hold);
  });
  return waiter;
}

std::vector<const Waiter*> ring_among(const std::vector<Waiter>& waiters) {
  std::unordered_map<std::uint64_t, std::vector<const Waiter*>> holders;
  std::unordered_map<std::uint64_t, const Waiter*> writers;  // One will do, as they all wait for the same holders.
  for (const Waiter& waiter : waiters) {
    for (const Acquisition& hold : waiter.holds) holders[waiter.key_of(hold)].push_back(&waiter);
    if (waiter.wanted.keeps_readers_out()) writers[waiter.key_of(waiter.wanted)] = &waiter;
  }
  std::map<const Waiter*, std::vector<const Waiter*>> obstacles;
  for (const Waiter& waiter : waiters) {
    const std::uint64_t key = waiter.key_of(waiter.wanted);
    for (const Waiter* holder : holders[key]) {
      if (holder->hold_against(waiter.wanted) != nullptr) obstacles[&waiter].push_back(holder);
    }
    if (yields_to_writers(waiter.wanted.mode) && writers.contains(key)) obstacles[&waiter].push_back(writers[key]);
  }
  return find_ring(obstacles);
}

Cycle cycle_among(std::vector<Waiter> waiters) {
  std::vector<const Waiter*> ring = ring_among(waiters);
  RecordedIds ids;
  const auto is_gone = [&](const Waiter& waiter) { return !ids.thread(waiter.id); };
  if (std::ranges::any_of(ring, [&](const Waiter* waiter) { return is_gone(*waiter); })) {
    std::erase_if(waiters, is_gone);
    ring = ring_among(waiters);
  }
  Cycle cycle;
  for (std::size_t index = 0; index < ring.size(); ++index) {
    const Waiter& waiter = *ring[index];
    const Acquisition* hold = waiter.hold_against(ring[(index + ring.size() - 1) % ring.size()]->wanted);
    cycle.push_back({waiter.process, waiter.id.tid, hold != nullptr ? *hold : Acquisition{}, waiter.wanted, {}});
  }
  return cycle;
}

}  // namespace

// A thread is copied only if its `wait` is the same at the previous look and after the copy. So there was a moment,
// between the two looks, at which all the copies were true.
Cycle DeadlockWatch::look() {
  const Clock::time_point now = Clock::now();
  if (now < next_look_) return {};
  sightings_.resize(recording_.threads_in_use());
  std::vector<Waiter> stuck;
  for (std::uint32_t index = 0; index < sightings_.size(); ++index) {
    const record::Thread& thread = recording_.threads[index];
    const std::uint64_t wait = thread.wait;
    Sighting& last = sightings_[index];
    if (last.wait != wait) {
      last = {wait, now};
      continue;
    }
    if (wait % 2 == 0) continue;
    Waiter waiter = copy_of(thread, now - last.since >= kRelockPatience);
    std::atomic_thread_fence(std::memory_order_acquire);
    const bool can_be_in_the_way = !waiter.holds.empty() || waiter.wanted.keeps_readers_out();
    if (thread.wait == wait && can_be_in_the_way) stuck.push_back(std::move(waiter));
  }
  Cycle cycle = cycle_among(std::move(stuck));
  // However many threads there are, looking takes at most a tenth of the time.
  next_look_ = now + 10 * (Clock::now() - now);
  return cycle;
}

}  // namespace lock2::cli
