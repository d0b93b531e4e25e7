// Looking at a monitor without changing it.
#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>

#include "lib/monitor/bias.hpp"
#include "lib/monitor/records.hpp"

namespace lock2::internal::monitor {
namespace {

using Snapshot = lock2_monitor_snapshot_t;

Snapshot in_state(lock2_monitor_state_t state, std::uintptr_t owner = 0, std::uint32_t reentries = 0) {
  Snapshot snapshot{};
  snapshot.state = state;
  snapshot.owner = owner;
  snapshot.depth = owner == 0 ? 0 : reentries + 1;
  return snapshot;
}

Snapshot without_record(const lock2_monitor_t& monitor, Mark mark) {
  if (mark == Mark()) return in_state(LOCK2_MONITOR_BIASABLE);
  if (mark == Mark::unlocked()) return in_state(LOCK2_MONITOR_UNLOCKED);
  if (mark.tag() == Tag::kThin) {
    // The mark has no room for the tag in the top byte of a pointer.
    return in_state(LOCK2_MONITOR_THIN, mark.is_mine() ? lock2_thread_self() : mark.owner(), mark.reentries());
  }
  const BiasedHold hold(mark, &monitor);
  Snapshot snapshot =
      in_state(LOCK2_MONITOR_BIASED, hold.is_inside() ? hold.thread() : 0, load<kRelaxed>(hold.reentries()));
  snapshot.biased_to = hold.thread();
  return snapshot;
}

// The caller has pinned `record`.
Snapshot with_record(const lock2_monitor_t& monitor, const Record& record) {
  Snapshot snapshot = without_record(monitor, Mark::in(record.displaced));
  if (snapshot.owner == 0) {
    const auto owner = reinterpret_cast<std::uintptr_t>(load<kRelaxed>(record.lock.owner));
    snapshot = in_state(LOCK2_MONITOR_FAT, owner, load<kRelaxed>(record.lock.reentries));
  }
  snapshot.state = LOCK2_MONITOR_FAT;
  snapshot.biased_to = 0;
  snapshot.waiting = record.inherited_waiting.subtracted_from(load<kRelaxed>(record.waiting));
  const std::uint32_t not_entering = 1 + snapshot.waiting;
  snapshot.entering = std::max(record.inherited_pins.subtracted_from(record.pins()), not_entering) - not_entering;
  return snapshot;
}

}  // namespace
}  // namespace lock2::internal::monitor

lock2_monitor_snapshot_t lock2_monitor_inspect(const lock2_monitor_t* monitor) {
  using namespace lock2::internal::monitor;
  for (;;) {
    const Mark mark = Mark::in(monitor->mark);
    if (mark.tag() != Tag::kFat) return without_record(*monitor, mark);
    const Pin pin(Record::of(mark));
    if (pin.serves(*monitor)) return with_record(*monitor, Record::of(mark));
    if (!pin.names(*monitor)) return in_state(LOCK2_MONITOR_UNLOCKED);
  }
}

std::uint32_t lock2_monitor_depth(const lock2_monitor_t* monitor) {
  using namespace lock2::internal;
  using namespace lock2::internal::monitor;
  const Mark mark = Mark::in(monitor->mark);
  if (mark.tag() == Tag::kFat && Record::of(mark).is_mine_for(*monitor)) {
    return load<kRelaxed>(Record::of(mark).lock.reentries) + 1;
  }
  const Snapshot snapshot = lock2_monitor_inspect(monitor);
  return snapshot.owner == lock2_thread_self() ? snapshot.depth : 0;
}

int lock2_monitor_format(const lock2_monitor_snapshot_t* snapshot, char* line, std::size_t size) {
  static constexpr std::array kNames{"biasable", "biased", "unlocked", "thin", "fat", "invalid"};
  const char* name = kNames[std::min(static_cast<std::size_t>(snapshot->state), kNames.size() - 1)];
  return std::snprintf(
      line, size,
      "%s owner=%#" PRIxPTR " depth=%" PRIu32 " entering=%" PRIu32 " waiting=%" PRIu32 " biased_to=%#" PRIxPTR, name,
      snapshot->owner, snapshot->depth, snapshot->entering, snapshot->waiting, snapshot->biased_to);
}
