#include "lib/monitor/records.hpp"

#include <bit>

#include "lib/monitor/bias.hpp"

namespace lock2::internal::monitor {

constinit Pool pool{};

namespace {

constexpr std::uint32_t kFirstChunk = limits::kFirstChunk;
constexpr unsigned kStreakToKeep = limits::kStreakToKeep;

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

bool is_locked(const Record& record) { return State::of(record.lock.mutex.word).is_held(); }

void clear_bits(Record& record, std::uint64_t bits) {
  for (;;) {
    const std::uint64_t state = lock2_atomic_load_u64(&record.state);
    if (lock2_atomic_cas_u64(&record.state, state, state & ~bits)) return;
  }
}

// Returns whether the record is attached.
bool pin(Record& record) {
  const std::uint64_t state = lock2_atomic_add_u64(&record.state, Record::kPin);
  if ((state & Record::kUntouched) != 0) clear_bits(record, Record::kUntouched);
  return (state & Record::kAttached) != 0;
}

void unpin(Record& record) {
  lock2_atomic_add_u64(&record.state, 0 - Record::kPin);
  record.deflate_if_crowded();
}

// On success the record is pinned.
bool try_attach(Record& record, lock2_monitor_t& monitor) {
  record.try_deflate();
  if (lock2_atomic_load_u64(&record.state) != 0 || !lock2_atomic_cas_u64(&record.state, 0, Record::kNaming)) {
    return false;
  }
  if (record.home == nullptr) record.home = &pool;
  store<kRelaxed>(record.name, &monitor);
  if (lock2_atomic_cas_u64(&record.state, Record::kNaming, Record::kPin | Record::kAttached)) return true;
  clear_bits(record, Record::kNaming);
  return false;
}

// The pool grows only when three quarters of it are busy or kept.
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

void Record::note_pinned_entry() {
  Thread* thread = threads.find_or_add_self();
  if (thread == nullptr) return;
  Kept& kept = kept_by(*thread);
  if (load<kRelaxed>(kept.record) == this) return;
  kept.streak.set(kept.candidate.get() == this ? kept.streak.get() + 1 : 1);
  kept.candidate.set(this);
  if (kept.streak.get() < kStreakToKeep) return;
  lock2_atomic_add_u64(&state, kKeeper);
  if (auto* previous = static_cast<Record*>(lock2_atomic_swap_ptr(&kept.record, this))) {
    lock2_atomic_add_u64(&previous->state, 0 - kKeeper);
  }
}

void Record::release_to_waiters() {
  unlock(lock.mutex);
  deflate_if_crowded();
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

bool Record::try_deflate() {
  const std::uint64_t idle = lock2_atomic_load_u64(&state);
  const std::uint64_t deflating = idle | kDeflating | kUntouched;
  if (idle >= kPin || (idle & (kAttached | kDeflating)) != kAttached || is_locked(*this) ||
      !lock2_atomic_cas_u64(&state, idle, deflating)) {
    return false;
  }
  if (is_locked(*this) || !lock2_atomic_cas_u64(&state, deflating, idle & ~(kAttached | kCounted))) {
    clear_bits(*this, kDeflating | kUntouched);
    return false;
  }
  if ((idle & kCounted) == 0) return false;
  add<kRelaxed>(pool.in_use, ~0U);
  count(Counter::kDeflations);
  return true;
}

Pin::Pin(Record& record) : record_(record), attached_(pin(record)) {}

Pin::~Pin() { unpin(record_); }

bool inflate(lock2_monitor_t& monitor, Mark held) {
  Record* record = attach(monitor);
  if (record == nullptr) return false;
  // An old mark that points to this very record is valid again now. With any other, the record is still private.
  if (Mark::in(monitor.mark) == held && lock2_mutex_trylock_slow(&record->lock.mutex)) {
    held.store_in(record->displaced);
    if (held.replace(monitor.mark, Mark::pointing(Tag::kFat, record))) {
      add<kRelaxed>(pool.in_use, 1);
      count(Counter::kInflations);
      lock2_atomic_add_u64(&record->state, Record::kCounted);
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
