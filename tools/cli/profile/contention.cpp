#include "tools/cli/profile/contention.hpp"

#include <algorithm>
#include <utility>

namespace lock2::cli {
namespace {

using record::Id;
using record::Nanos;

using LockMap = std::map<LockKey, ContendedLock>;

Nanos sum(const TallyByStack& tallies) {
  Nanos total = 0;
  for (const auto& [stack, tally] : tallies) total += tally.total;
  return total;
}

ContendedLock& lock_at(LockMap& locks, record::Place place, std::uint32_t process) {
  const LockKey key{place.bits, process};
  ContendedLock& lock = locks[key];
  lock.place = place;
  lock.instances = {key};
  return lock;
}

LockMap read_locks(Profile& profile, const record::Figures& figures, Suppressions& suppressions, Symbols& symbols) {
  LockMap locks;
  const auto add_waits = [&](ContendedLock& lock, Id stack, const Tally& tally) {
    const bool counts = !suppressions.covers(lock.place, stack, symbols);
    (counts ? lock.waits : profile.left_out) += tally;
    if (counts) lock.waiters[stack] += tally;
    return counts;
  };
  for (Id id = 1; id <= figures.rows.kCapacity; ++id) {
    const record::Row* row = figures.rows.find(id);
    if (row == nullptr || row->count == 0) continue;
    ContendedLock& lock = lock_at(locks, row->lock, row->process);
    const Tally tally{row->count, row->total, row->longest};
    if (row->role == record::Role::kWaiter) {
      add_waits(lock, row->stack, tally);
    } else {
      lock.holders[row->stack] += tally;
    }
  }
  for (const UnfinishedWait& wait : profile.unfinished) {
    ContendedLock& lock = lock_at(locks, wait.lock, wait.process);
    const Nanos length = wait.end - wait.start;
    if (add_waits(lock, wait.stack, {1, length, length})) ++lock.unfinished_waits;
  }
  return locks;
}

void merge(ContendedLock& group, const ContendedLock& lock) {
  group.place = lock.place;
  group.instances.push_back(lock.instances[0]);
  group.unfinished_waits += lock.unfinished_waits;
  group.waits += lock.waits;
  for (const auto& [stack, tally] : lock.waiters) group.waiters[stack] += tally;
  for (const auto& [stack, tally] : lock.holders) group.holders[stack] += tally;
}

// The two sides are sampled separately, so the blame can come out above the waiting.
void limit_blame(ContendedLock& lock) {
  const Nanos blame = sum(lock.holders);
  if (blame <= lock.waits.total) return;
  const double scale = static_cast<double>(lock.waits.total) / static_cast<double>(blame);
  for (auto& [stack, tally] : lock.holders) tally.total = static_cast<Nanos>(static_cast<double>(tally.total) * scale);
}

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
  count += other.count;
  total += other.total;
  longest = std::max(longest, other.longest);
  return *this;
}

Nanos ContendedLock::unblamed() const { return std::max<Nanos>(0, waits.total - sum(holders)); }

Id ContendedLock::heaviest_waiter() const {
  const auto heaviest = std::ranges::max_element(waiters, {}, [](const auto& entry) { return entry.second.total; });
  return heaviest != waiters.end() ? heaviest->first : 0;
}

void rank_locks(Profile& profile, const record::Figures& figures, Suppressions& suppressions, Symbols& symbols) {
  LockMap groups;  // A group of heap locks has the key of 0 and the stack that they share.
  for (const auto& [key, lock] : read_locks(profile, figures, suppressions, symbols)) {
    const bool on_heap = lock.place.module() == 0 && lock.place.bits != 0;
    const Id stack = on_heap ? lock.heaviest_waiter() : 0;
    if (lock.waits.total > 0) merge(groups[stack != 0 ? LockKey{0, stack} : key], lock);
  }
  std::vector<ContendedLock>& ranked = profile.locks;
  for (auto& [key, group] : groups) {
    limit_blame(group);
    ranked.push_back(std::move(group));
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const auto& left, const auto& right) { return left.waits.total > right.waits.total; });
  name_locks(ranked, symbols);
}

}  // namespace lock2::cli
