#include "lib/monitor/records.hpp"

#include <bit>

#include "lib/monitor/bias.hpp"
#include "lib/mutex.hpp"
#include "lib/thread_slot.hpp"

namespace lock2::internal::monitor {
namespace {

// The phase, in Record::state. With none of these the record is free.
constexpr std::uint64_t kNaming = 1;    // One thread has claimed it. To the others it is still detached.
constexpr std::uint64_t kAttached = 2;  // It has a name.
constexpr std::uint64_t kCounted = 4;   // It has been swapped in, and is in the counters.
constexpr std::uint64_t kPin = 8;

constexpr std::uint32_t kFirstChunk = kTinyLimits ? 2 : 32;
constexpr std::uint32_t kIdleRecords = kTinyLimits ? 2 : LOCK2_MONITOR_IDLE_RECORDS;

// Each chunk is twice as large as the one before.
struct Pool {
  std::uint32_t chunk_count;
  std::array<void*, 24> chunks;
  alignas(128) std::uint32_t in_use;
  std::uint32_t hand;  // Where the next search starts, so that idle records are taken back in turn.
};

constinit Pool pool{};

std::uint32_t capacity_of(std::uint32_t chunk_count) { return kFirstChunk * ((1U << chunk_count) - 1); }

Record& record_at(std::uint32_t index) {
  const auto chunk = static_cast<std::uint32_t>(std::bit_width(index / kFirstChunk + 1) - 1);
  return static_cast<Record*>(load<kAcquire>(pool.chunks[chunk]))[index - capacity_of(chunk)];
}

template <class Visit>
void for_each_record(Visit visit) {
  const std::uint32_t capacity = capacity_of(load<kSeqCst>(pool.chunk_count));
  for (std::uint32_t index = 0; index < capacity; ++index) visit(record_at(index));
}

// A chunk that loses the race is never touched, and so costs only addresses.
bool grow(std::uint32_t chunk_count) {
  if (chunk_count == pool.chunks.size()) return false;
  void*& chunk = pool.chunks[chunk_count];
  if (load<kAcquire>(chunk) == nullptr) {
    void* mapped = platform::map_forever(sizeof(Record) * (kFirstChunk << chunk_count));
    if (mapped == nullptr) return false;
    cas<kAcqRel>(chunk, nullptr, mapped);
  }
  if (cas<kSeqCst>(pool.chunk_count, chunk_count, chunk_count + 1)) {
    store<kRelaxed>(pool.hand, capacity_of(chunk_count));
  }
  return true;
}

// The state of `record` if it is free and has no pin. Departures only grow and never pass the pins, so a CAS from
// this proves that there is no pin, however old the reading.
std::uint64_t unpinned(const Record& record) {
  return lock2_atomic_load_u64_explicit(&record.departures, kAcquire) * kPin;
}

// Returns whether it took a record from a monitor.
bool try_deflate(Record& record) {
  const std::uint64_t idle = unpinned(record);
  const std::uint64_t state = lock2_atomic_load_u64(&record.state);
  if ((state & ~kCounted) != (idle | kAttached) || !lock2_atomic_cas_u64(&record.state, state, idle)) return false;
  if ((state & kCounted) == 0) return false;
  add<kRelaxed>(pool.in_use, ~0U);
  count(Counter::kDeflations);
  return true;
}

void deflate_if_crowded(Record& record) {
  if (load<kRelaxed>(pool.in_use) > kIdleRecords) try_deflate(record);
}

void unpin(Record& record) {
  lock2_atomic_add_u64(&record.state, 0 - kPin);
  deflate_if_crowded(record);
}

// On success the record is pinned. Its last holder's unlock may still be under way, or have been cut off by a fork.
bool try_attach(Record& record, lock2_monitor_t& monitor) {
  try_deflate(record);
  const std::uint64_t idle = unpinned(record);
  if (load<kRelaxed>(record.lock.mutex.word.key) == kLocked || lock2_atomic_load_u64(&record.state) != idle ||
      !lock2_atomic_cas_u64(&record.state, idle, idle | kNaming)) {
    return false;
  }
  if (record.home == nullptr) record.home = &pool;
  store<kRelaxed>(record.name, &monitor);
  if (lock2_atomic_cas_u64(&record.state, idle | kNaming, (idle + kPin) | kAttached)) return true;
  lock2_atomic_add_u64(&record.state, 0 - kNaming);
  return false;
}

// The pool grows only when three quarters of it are busy.
Record* attach(lock2_monitor_t& monitor) {
  for (;;) {
    const std::uint32_t chunk_count = load<kSeqCst>(pool.chunk_count);
    const std::uint32_t capacity = capacity_of(chunk_count);
    const std::uint32_t hand = load<kRelaxed>(pool.hand);
    for (std::uint32_t step = 0; step < capacity - capacity / 4; ++step) {
      const std::uint32_t index = (hand + step) % capacity;
      if (!try_attach(record_at(index), monitor)) continue;
      store<kRelaxed>(pool.hand, index + 1);
      return &record_at(index);
    }
    if (grow(chunk_count)) continue;
    store<kRelaxed>(pool.hand, hand + capacity / 2);
    return nullptr;
  }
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

Record& Record::of(Mark fat) { return fat.target<Record>(&pool); }

void Record::release() {
  lock2_recursive_set_owner(&lock, 0);
  lock2_atomic_store_u64_explicit(&departures, lock2_atomic_load_u64_explicit(&departures, kRelaxed) + 1, kRelease);
  unlock(lock.mutex);
  deflate_if_crowded(*this);
}

bool Record::adopt_or_release() {
  const Mark held = Mark::in(displaced);
  if (held == Mark()) return false;
  if (held.tag() == Tag::kThin) {
    if (held.is_mine()) become_owner(*this, held.reentries());
    return held.is_mine();
  }
  const BiasedHold hold(held, load<kRelaxed>(name));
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

std::uint64_t Record::pins() const {
  const std::uint64_t idle = unpinned(*this);
  return (lock2_atomic_load_u64(&state) - idle) / kPin;
}

Pin::Pin(Record& record) : record_(&record), attached_((lock2_atomic_add_u64(&record.state, kPin) & kAttached) != 0) {}

Pin::~Pin() {
  if (record_ != nullptr) unpin(*record_);
}

bool inflate(lock2_monitor_t& monitor, Mark held) {
  Record* record = attach(monitor);
  if (record == nullptr) return false;
  // An old mark that points to this very record is valid again now. With any other, the record is still private.
  if (Mark::in(monitor.mark) == held && lock2_mutex_trylock_slow(&record->lock.mutex)) {
    lock2_atomic_add_u64(&record->state, kPin);
    held.store_in(record->displaced);
    if (held.replace(monitor.mark, Mark::pointing(Tag::kFat, record))) {
      add<kRelaxed>(pool.in_use, 1);
      count(Counter::kInflations);
      lock2_atomic_add_u64(&record->state, kCounted);
      record->adopt_or_release();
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
    const Pin pin(record);
    if (pin.is_attached() && !BiasedHold(revoking, load<kRelaxed>(record.name)).is_inside()) {
      release_displaced(record, revoking);
    }
  });
}

void reset_records() { pool = {}; }

}  // namespace lock2::internal::monitor

std::size_t lock2_monitor_deflate_idle() {
  using namespace lock2::internal::monitor;
  std::size_t deflated = 0;
  for_each_record([&deflated](Record& record) { deflated += try_deflate(record) ? 1 : 0; });
  return deflated;
}
