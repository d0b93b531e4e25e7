#include "tools/cli/profile/contention.hpp"

#include <algorithm>
#include <utility>

#include "tools/cli/profile/libraries.hpp"

namespace lock2::cli {
namespace {

using record::Id;
using record::Nanos;
using record::WaitKind;

// What tells one row of the report from another.
struct RowKey {
  LockKey lock;  // 0 in a group of those on the heap.
  WaitKind kind;
  bool is_lock;
  Id stack;  // 0 if the address is enough.

  auto operator<=>(const RowKey&) const = default;
};

using LockMap = std::map<RowKey, ContendedLock>;

Nanos sum(const TallyByStack& tallies) {
  Nanos total = 0;
  for (const auto& [stack, tally] : tallies) total += tally.total;
  return total;
}

// Sorts the recording's rows by what was waited for.
class Reader {
 public:
  Reader(Profile& profile, const record::ProfileRecording& recording, Suppressions& suppressions, Symbols& symbols)
      : profile_(profile), recording_(recording), suppressions_(suppressions), symbols_(symbols) {}

  LockMap read() {
    const auto& rows = recording_.figures.rows;
    for (Id id = 1; id <= rows.kCapacity; ++id) {
      const record::Row* row = rows.find(id);
      if (row == nullptr || row->count == 0) continue;
      const Tally tally{row->count, row->total, row->longest};
      if (row->role == record::Role::kWaiter) {
        add_waits({row->lock.bits, row->process}, row->kind, row->stack, tally, 0);
      } else {
        locks_[{{row->lock.bits, row->process}, row->kind, true, 0}].holders[row->stack] += tally;
      }
    }
    for (const UnfinishedWait& wait : profile_.unfinished) {
      const Nanos length = wait.end - wait.start;
      add_waits({wait.lock.bits, wait.process}, wait.kind, wait.stack, {1, length, length}, 1);
    }
    return std::move(locks_);
  }

 private:
  void add_waits(LockKey key, WaitKind kind, Id stack, const Tally& tally, unsigned unfinished) {
    const record::Place place{key.first};
    if (kind > WaitKind::kJoin) return;
    if (suppressions_.covers(place, stack, symbols_)) {
      profile_.left_out += tally;
      return;
    }
    bool is_lock = record::may_have_holder(kind);
    bool is_object = kind != WaitKind::kYield && kind != WaitKind::kJoin && (is_lock || place.bits != 0);
    if (kind == WaitKind::kFutex) {
      const FutexUse use = use_of_futex(recording_.common.stacks.find(stack), symbols_);
      is_lock = use != FutexUse::kUnknown;
      is_object = use == FutexUse::kLockWord || is_program_s_variable(place);
    }
    const Id shown = is_object ? stack : first_like(stack);
    const WaitKind holder_s_kind = kind == WaitKind::kSpinLock ? WaitKind::kLock : kind;
    ContendedLock& lock = locks_[{key, holder_s_kind, is_lock, is_object ? 0 : shown}];
    lock.kind = kind;
    lock.is_lock = is_lock;
    lock.is_object = is_object;
    lock.place = place;
    lock.instances = {key};
    lock.unfinished_waits += unfinished;
    lock.waits += tally;
    lock.waiters[shown] += tally;
    lock.recorded_stacks.insert(stack);
  }

  // An unrolled loop has many copies of one call.
  Id first_like(Id stack) {
    return first_stacks_.try_emplace(symbols_.describe(stack, record::kMaxFrames, 0), stack).first->second;
  }

  // libstdc++ has global futexes of its own, which all atomics that are not 32 bits wide share.
  bool is_program_s_variable(record::Place place) {
    return place.module() != 0 && !symbols_.variable(place).starts_with("std::");
  }

  Profile& profile_;
  const record::ProfileRecording& recording_;
  Suppressions& suppressions_;
  Symbols& symbols_;
  LockMap locks_;
  std::map<std::string, Id> first_stacks_;  // By their text.
};

void merge(ContendedLock& group, const ContendedLock& lock) {
  group.kind = lock.kind;
  group.is_lock = lock.is_lock;
  group.is_object = lock.is_object;
  group.place = lock.place;
  group.instances.push_back(lock.instances[0]);
  group.unfinished_waits += lock.unfinished_waits;
  group.waits += lock.waits;
  group.recorded_stacks.insert(lock.recorded_stacks.begin(), lock.recorded_stacks.end());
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

std::string ContendedLock::kind_name() const {
  if (kind == WaitKind::kFutex && is_lock) return "futex_lock";
  return std::array{"lock", "semaphore", "barrier", "condition", "spin_lock", "futex", "yield", "join"}.at(
      static_cast<std::size_t>(kind));
}

Nanos ContendedLock::unblamed() const { return std::max<Nanos>(0, waits.total - sum(holders)); }

Id ContendedLock::heaviest_waiter() const {
  const auto heaviest = std::ranges::max_element(waiters, {}, [](const auto& entry) { return entry.second.total; });
  return heaviest != waiters.end() ? heaviest->first : 0;
}

void rank_locks(Profile& profile, const record::ProfileRecording& recording, Suppressions& suppressions,
                Symbols& symbols) {
  LockMap groups;
  for (const auto& [key, lock] : Reader(profile, recording, suppressions, symbols).read()) {
    const bool goes_by_stack = !lock.is_object || (lock.place.module() == 0 && lock.place.bits != 0);
    const Id stack = goes_by_stack ? lock.heaviest_waiter() : 0;
    if (lock.waits.total > 0) merge(groups[{stack != 0 ? LockKey{} : key.lock, lock.kind, lock.is_lock, stack}], lock);
  }
  std::vector<ContendedLock> ranked;
  for (auto& [key, group] : groups) {
    limit_blame(group);
    ranked.push_back(std::move(group));
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const auto& left, const auto& right) { return left.waits.total > right.waits.total; });
  name_locks(ranked, symbols);
  for (ContendedLock& lock : ranked) (lock.is_lock ? profile.locks : profile.work).push_back(std::move(lock));
}

}  // namespace lock2::cli
