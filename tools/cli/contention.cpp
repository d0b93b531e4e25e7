#include "tools/cli/contention.hpp"

#include <algorithm>
#include <csignal>
#include <utility>

#include "tools/cli/text.hpp"

namespace lock2::cli {
namespace {

using record::Id;
using record::Nanos;

// A lock's place and its process, or for a group of heap locks 0 and the stack that they share.
using LockKey = std::pair<std::uint64_t, std::uint32_t>;
using LockMap = std::map<LockKey, ContendedLock>;

Nanos sum(const TallyByStack& tallies) {
  Nanos total = 0;
  for (const auto& [stack, tally] : tallies) total += tally.total;
  return total;
}

Id heaviest_stack(const TallyByStack& tallies) {
  const auto heaviest = std::max_element(tallies.begin(), tallies.end(), [](const auto& left, const auto& right) {
    return left.second.total < right.second.total;
  });
  return heaviest != tallies.end() ? heaviest->first : 0;
}

ContendedLock& add(LockMap& locks, const record::Row& row, const Tally& tally) {
  ContendedLock& lock = locks[{row.lock.bits, row.process}];
  lock.place = row.lock;
  lock.instances = 1;
  if (row.role == record::Role::kWaiter) {
    lock.waits += tally;
    lock.waiters[row.stack] += tally;
  } else {
    lock.holders[row.stack] += tally;
  }
  return lock;
}

LockMap read_locks(const record::ProfileRecording& recording, pid_t program, Nanos end) {
  LockMap locks;
  for (Id id = 1; id <= recording.rows.kCapacity; ++id) {
    const record::Row* row = recording.rows.find(id);
    if (row != nullptr && row->count != 0) add(locks, *row, {row->count, row->total, row->longest});
  }
  for (const record::OpenWait& wait : recording.open_waits) {
    const record::Row* row = recording.rows.find(wait.row);
    const Nanos start = wait.start;
    if (row == nullptr || start <= 0 || start > end || (wait.pid != program && kill(wait.pid, 0) != 0)) continue;
    ++add(locks, *row, {1, end - start, end - start}).unfinished_waits;
  }
  return locks;
}

void merge(ContendedLock& group, const ContendedLock& lock) {
  group.place = lock.place;
  group.instances += lock.instances;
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

std::string ContendedLock::name(Symbols& symbols) const {
  if (place.bits == 0) return "(further heap locks)";
  const std::string name = symbols.name_lock(place, heaviest_stack(waiters));
  return instances == 1 ? name : name + " (" + counted(instances, "lock") + ")";
}

std::vector<ContendedLock> rank_locks(const record::ProfileRecording& recording, pid_t program, Nanos end) {
  LockMap groups;
  for (const auto& [key, lock] : read_locks(recording, program, end)) {
    const bool on_heap = lock.place.module() == 0 && lock.place.bits != 0;
    const Id stack = on_heap ? heaviest_stack(lock.waiters) : 0;
    if (lock.waits.total > 0) merge(groups[stack != 0 ? LockKey{0, stack} : key], lock);
  }
  std::vector<ContendedLock> ranked;
  for (auto& [key, group] : groups) {
    limit_blame(group);
    ranked.push_back(std::move(group));
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const auto& left, const auto& right) { return left.waits.total > right.waits.total; });
  return ranked;
}

}  // namespace lock2::cli
