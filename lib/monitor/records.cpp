#include "lib/monitor/records.hpp"

#include <span>

#include "lib/monitor/bias.hpp"
#include "lib/mutex/lock2.hpp"

namespace lock2::internal::monitor {

namespace {

// A monitor tries this many records in each table.
constexpr unsigned kProbes = std::min(8U, limits::kIdleRecords);

// Empty if it is not mapped.
std::span<Record> table_at(std::size_t level) {
  auto* records = static_cast<Record*>(load<kSeqCst>(tables()[level]));
  return {records, records == nullptr ? 0 : std::size_t{limits::kIdleRecords} << level};
}

template <class Visit>
void for_each_record(Visit visit) {
  for (std::size_t level = 0; level < tables().size(); ++level) {
    for (Record& record : table_at(level)) visit(record);
  }
}

// Empty if there is no memory. A mapping that loses the race is never touched, and so costs only addresses.
std::span<Record> mapped_table_at(std::size_t level) {
  if (table_at(level).empty()) {
    cas<kSeqCst>(tables()[level], nullptr, platform::map_forever(sizeof(Record) * limits::kIdleRecords << level));
  }
  return table_at(level);
}

// Fails if the mutex is held. Otherwise it changes the key, which stops any unpinned entry that is under way.
bool bar_unpinned_entries(Record& record) {
  const Key seen = Key::in(record.lock.mutex.key);
  return !seen.has(kHeld) && seen.replace(record.lock.mutex.key, seen.with_upper(seen.upper() + 1));
}

void clear_bits(Record& record, std::uint64_t bits) {
  for (;;) {
    const std::uint64_t state = lock2_atomic_load_u64(&record.state);
    if (lock2_atomic_cas_u64(&record.state, state, state & ~bits)) return;
  }
}

// Call it before pinning.
void note_inheritance(Record& record) {
  const std::uint32_t epoch = platform::fork_epoch();
  record.inherited_pins.note(epoch, [&record] { return record.pins(); });
  record.inherited_waiting.note(epoch, [&record] { return load<kRelaxed>(record.waiting); });
}

// Returns whether the record is attached.
bool pin(Record& record) {
  note_inheritance(record);
  const std::uint64_t state = lock2_atomic_add_u64(&record.state, Record::kPin);
  if ((state & Record::kUntouched) != 0) clear_bits(record, Record::kUntouched);
  return (state & Record::kAttached) != 0;
}

void unpin(Record& record) {
  lock2_atomic_add_u64(&record.state, 0 - Record::kPin);
  if (record.is_spare()) record.try_deflate();
}

// On success the record is pinned.
bool try_attach(Record& record, lock2_monitor_t& monitor, bool may_stay_idle) {
  if (lock2_atomic_load_u64(&record.state) != 0 || !lock2_atomic_cas_u64(&record.state, 0, Record::kNaming)) {
    return false;
  }
  if (may_stay_idle && !record.may_stay_idle) record.may_stay_idle = true;
  note_inheritance(record);
  store<kRelease>(record.name, &monitor);
  if (lock2_atomic_cas_u64(&record.state, Record::kNaming, Record::kPin | Record::kAttached)) return true;
  clear_bits(record, Record::kNaming);
  return false;
}

// Looks for a free record first, and only then takes one from an idle monitor.
Record* attach_in(std::span<Record> table, lock2_monitor_t& monitor, bool may_stay_idle) {
  const std::uint64_t hash = spread<32>(&monitor);
  const auto first = static_cast<std::size_t>(hash * table.size() >> 32);
  for (const bool evicts : {false, true}) {
    for (unsigned probe = 0; probe < kProbes; ++probe) {
      Record& record = table[(first + probe) % table.size()];
      if (evicts) record.try_deflate();
      if (try_attach(record, monitor, may_stay_idle)) return &record;
    }
  }
  return nullptr;
}

Record* attach(lock2_monitor_t& monitor) {
  for (std::size_t level = 0; level < tables().size(); ++level) {
    const std::span<Record> table = mapped_table_at(level);
    if (table.empty()) break;
    if (Record* record = attach_in(table, monitor, /*may_stay_idle=*/level == 0)) return record;
  }
  return nullptr;
}

void release_displaced(Record& record, Mark displaced) {
  if (displaced.replace(record.displaced, Mark())) record.release();
}

void become_owner(Record& record, std::uint32_t reentries) {
  store<kRelaxed>(record.lock.reentries, reentries);
  lock2_recursive_set_owner(&record.lock, lock2_thread_self());
  Mark().store_in(record.displaced);
}

}  // namespace

void Record::release_slow() {
  unlock2(lock.mutex.key, &lock.mutex.hints);
  if (is_spare()) try_deflate();
}

void Record::release_and_deflate() {
  traffic.forget();
  release();
  try_deflate();
}

bool Record::adopt_or_release(const lock2_monitor_t& monitor) {
  const Mark held = Mark::in(displaced);
  if (held == Mark()) return false;
  if (held.tag() == Tag::kThin) {
    if (held.is_mine()) become_owner(*this, held.reentries());
    return held.is_mine();
  }
  const BiasedHold hold(held, &monitor);
  if (!hold.is_inside()) {
    release_displaced(*this, held);
    return false;
  }
  if (!hold.is_mine()) return false;
  become_owner(*this, load<kRelaxed>(hold.reentries()));
  store<kRelaxed>(hold.reentries(), 0);
  hold.leave();
  return true;
}

bool Record::try_deflate() {
  const std::uint64_t idle = lock2_atomic_load_u64(&state);
  const std::uint64_t deflating = idle | kDeflating | kUntouched;
  if (idle >= kPin || (idle & (kAttached | kDeflating)) != kAttached || Key::in(lock.mutex.key).has(kHeld) ||
      !lock2_atomic_cas_u64(&state, idle, deflating)) {
    return false;
  }
  if (!bar_unpinned_entries(*this) || !lock2_atomic_cas_u64(&state, deflating, idle & ~(kAttached | kCounted))) {
    clear_bits(*this, kDeflating | kUntouched);
    return false;
  }
  if ((idle & kCounted) == 0) return false;
  count(OtherCounter::kDeflations);
  return true;
}

Pin::Pin(Record& record) : record_(record), attached_(pin(record)) {}

Pin::~Pin() { unpin(record_); }

bool inflate(lock2_monitor_t& monitor, Mark held) {
  Record* record = attach(monitor);
  if (record == nullptr) return false;
  // A busy monitor may have changed hands while the record was found. Starting again could then go on for long.
  const Mark seen = Mark::in(monitor.mark);
  if (seen.is_thin_and_held()) held = seen;
  // An old mark that points to this very record is valid again now. With any other, the record is still private.
  if (seen == held && try_take(record->lock.mutex.key, kReservations)) {
    held.store_in(record->displaced);
    if (held.replace(monitor.mark, Mark::pointing(Tag::kFat, record))) {
      count(OtherCounter::kInflations);
      lock2_atomic_add_u64(&record->state, Record::kCounted);
      record->adopt_or_release(monitor);
    } else {
      release_displaced(*record, held);
    }
  }
  unpin(*record);
  return true;
}

void release_records_left_by(Mark revoking) {
  for_each_record([revoking](Record& record) {
    if (Mark::in(record.displaced) != revoking) return;
    const Pin pinned(record);
    if (pinned.is_attached() && !BiasedHold(revoking, load<kRelaxed>(record.name)).is_inside()) {
      release_displaced(record, revoking);
    }
  });
}

}  // namespace lock2::internal::monitor

std::size_t lock2_monitor_deflate_idle() {
  using namespace lock2::internal::monitor;
  std::size_t deflated = 0;
  for_each_record([&deflated](Record& record) { deflated += record.try_deflate() ? 1 : 0; });
  return deflated;
}
