// lock2 profile, inside the program: the contention hooks. Nothing here runs unless a lock is contended.
#include <lock2/hooks.h>

#include <algorithm>

#include "lib/thread_slot.hpp"
#include "tools/record/places.hpp"
#include "tools/record/session.hpp"

namespace lock2::record {
namespace {

using platform::kMicrosecond;
using platform::kMillisecond;

// Waits this long are never left to sampling. They are few, and each one matters.
constexpr Nanos kLongWait = 100 * kMicrosecond;

// A holder pays for a stack only once this much delay has built up. Less is left for the next holder.
constexpr Nanos kSmallestBlame = 20 * kMicrosecond;

// A token is a time, unless it has one of these bits.
constexpr std::uint64_t kIsSlot = std::uint64_t{1} << 63;
constexpr std::uint64_t kHadNoSlot = std::uint64_t{1} << 62;

Nanos now() { return platform::now(platform::Timeout::Kind::kMonotonic); }

// Holds a thread to about one sample in 50 us. A sample's weight is the number of waits that it stands for.
class Sampler {
 public:
  // 0 if this wait is to be skipped.
  std::uint32_t weigh(Nanos time) {
    const Nanos elapsed = time - window_start_;
    if (samples_ >= kSamplesPerWindow || elapsed > 2 * kWindow) {
      const Nanos expected = Nanos{samples_} * weight_ * kWindow / std::max<Nanos>(elapsed, 1);
      weight_ = static_cast<std::uint32_t>(std::clamp<Nanos>(expected / kSamplesPerWindow, 1, kHeaviest));
      samples_ = 0;
      window_start_ = time;
    }
    // Not every nth wait, which could fall in step with a loop of the program's.
    random_ = mix(random_, static_cast<std::uint64_t>(time));
    if ((random_ >> 32) * weight_ >> 32 != 0) return 0;
    ++samples_;
    return weight_;
  }

 private:
  static constexpr Nanos kWindow = 2 * kMillisecond;
  static constexpr std::uint32_t kSamplesPerWindow = 40;
  static constexpr Nanos kHeaviest = 256;

  Nanos window_start_ = 0;
  std::uint64_t random_ = 0;
  std::uint32_t samples_ = 0;
  std::uint32_t weight_ = 1;
};

LOCK2_PRELOADED_TLS Sampler sampler;

// The waiting at a lock that no holder has been blamed for yet. Each contended release collects it, so a waiter that
// sits through several holders blames each for its own share.
//
// At time t it is waiters * t + base. Both terms share a word, so that each change is one addition, and the
// arithmetic wraps. Locks whose addresses hash alike share a debt, which matters only if both are contended.
class Debt {
 public:
  explicit Debt(const void* lock)
      : word_(
            Session::state().debts[internal::spread<ProcessState::kDebtBits>(reinterpret_cast<std::uintptr_t>(lock))]) {
  }

  void start(Nanos time, std::uint32_t weight) { word_.fetch_add(waiter_since(time) * weight, kOrder); }

  // With the time of the start, it takes the whole wait back.
  void stop(Nanos time, std::uint32_t weight) { word_.fetch_sub(waiter_since(time) * weight, kOrder); }

  // Returns 0 if there is too little.
  Nanos collect(Nanos time) {
    for (std::uint64_t word = word_.load(kOrder);;) {
      const std::uint64_t waiters = word & kWaiterMask;
      const std::uint64_t owed = (word - waiters) + waiters * as_base(time);
      const Nanos delay = static_cast<Nanos>(owed) >> (kWaiterBits - kTickBits);
      // It is negative if a wait was taken back after a part of it had been collected.
      if (delay >= 0 && delay < kSmallestBlame) return 0;
      if (word_.compare_exchange_weak(word, word - owed, kOrder)) return std::max<Nanos>(delay, 0);
    }
  }

 private:
  static constexpr std::memory_order kOrder = std::memory_order_relaxed;
  static constexpr unsigned kWaiterBits = 20;
  static constexpr unsigned kTickBits = 4;  // In ticks of 16 ns, the rest of the word holds 39 hours.
  static constexpr std::uint64_t kWaiterMask = (std::uint64_t{1} << kWaiterBits) - 1;

  static std::uint64_t as_base(Nanos time) { return static_cast<std::uint64_t>(time) >> kTickBits << kWaiterBits; }
  static std::uint64_t waiter_since(Nanos time) { return 1 - as_base(time); }

  std::atomic<std::uint64_t>& word_;
};

// The row for the caller's stack, or 0.
Id find_row(ProfileRecording& recording, const void* lock, Role role) {
  const Id stack = current_stack(recording.common, Origin::here(), kMaxFrames);
  const auto intern = [&](Place place, std::uint32_t process, bool may_add) {
    const auto fill = [&](Row& row) {
      row.lock = place;
      row.process = process;
      row.stack = stack;
      row.role = role;
    };
    const std::uint64_t hash = mix(mix(mix(mix(0, place.bits), process), stack), static_cast<std::uint64_t>(role));
    return recording.rows.intern(hash, fill, may_add);
  };
  const Place place = place_of(recording.common, lock);
  if (place.module() != 0) return intern(place, 0, true);
  const Id own = intern(place, Session::process().serial, recording.rows.size() < recording.rows.kCapacity / 2);
  return own != 0 ? own : intern({}, 0, true);
}

void add_to_row(ProfileRecording& recording, Id id, Nanos length, std::uint32_t weight) {
  if (id == 0) return;
  Row& row = recording.rows[id];
  row.count.fetch_add(weight, std::memory_order_relaxed);
  row.total.fetch_add(length * weight, std::memory_order_relaxed);
  Nanos longest = row.longest.load(std::memory_order_relaxed);
  while (length > longest && !row.longest.compare_exchange_weak(longest, length, std::memory_order_relaxed)) continue;
}

Id find_waiter_row(ProfileRecording& recording, const void* lock, std::uint32_t weight) {
  const Id row = find_row(recording, lock, Role::kWaiter);
  if (row == 0) recording.lost_waits.fetch_add(weight, std::memory_order_relaxed);
  return row;
}

// Returns the token. A thread keeps to one slot if it can, so that the slot stays in its cache.
std::uint64_t open_wait(ProfileRecording& recording, const void* lock, Nanos start, std::uint32_t weight) {
  constexpr std::size_t kProbes = 16;
  const Id row = find_waiter_row(recording, lock, weight);
  if (row == 0) return kIsSlot | recording.open_waits.size();
  const Process process = Session::process();
  const std::uint64_t first = mix(lock2_thread_self(), process.serial) >> 32;
  for (std::size_t probe = 0; probe < kProbes; ++probe) {
    const std::size_t index = (first + probe) % recording.open_waits.size();
    OpenWait& slot = recording.open_waits[index];
    Id free = 0;
    if (!slot.row.compare_exchange_strong(free, row, std::memory_order_acquire)) continue;
    slot.weight = weight;
    slot.pid = process.pid;
    slot.start.store(start, std::memory_order_release);
    Debt(lock).start(start, weight);
    return kIsSlot | index;
  }
  return kHadNoSlot | static_cast<std::uint64_t>(start);
}

void close_wait(ProfileRecording& recording, const void* lock, OpenWait& slot, bool acquired) {
  const Nanos end = now();
  const Nanos start = slot.start.load(std::memory_order_relaxed);
  const Nanos length = end - start;
  // The holder hears nothing of a wait that gave up, or that was too short to ask for the lock. Left in the debt, it
  // would fall on some other holder.
  Debt(lock).stop(acquired && length >= internal::kColdPatience ? end : start, slot.weight);
  add_to_row(recording, slot.row.load(std::memory_order_relaxed), length, length >= kLongWait ? 1 : slot.weight);
  slot.start.store(0, std::memory_order_relaxed);
  slot.row.store(0, std::memory_order_release);
}

// The stack is taken here, while the thread would be waiting anyway, and not at the end, when it holds the lock.
std::uint64_t wait_begin(void* /*context*/, const void* lock) {
  auto* recording = Session::get<ProfileRecording>();
  if (recording == nullptr) return 0;
  const Nanos start = now();
  const std::uint32_t weight = sampler.weigh(start);
  if (weight != 0) return open_wait(*recording, lock, start, weight);
  if (!recording->sampled.load(std::memory_order_relaxed)) recording->sampled.store(true, std::memory_order_relaxed);
  return static_cast<std::uint64_t>(start);
}

void wait_end(void* /*context*/, const void* lock, std::uint64_t token, bool acquired) {
  if (token == 0) return;
  ProfileRecording& recording = *Session::get<ProfileRecording>();
  if ((token & kIsSlot) != 0) {
    const std::size_t index = token & ~kIsSlot;
    if (index < recording.open_waits.size()) close_wait(recording, lock, recording.open_waits[index], acquired);
    return;
  }
  const Nanos length = now() - static_cast<Nanos>(token & ~kHadNoSlot);
  if (length >= kLongWait || (token & kHadNoSlot) != 0) {
    add_to_row(recording, find_waiter_row(recording, lock, 1), length, 1);
  }
}

void contended_release(void* /*context*/, const void* lock) {
  auto* recording = Session::get<ProfileRecording>();
  if (recording == nullptr) return;
  const Nanos delay = Debt(lock).collect(now());
  if (delay != 0) add_to_row(*recording, find_row(*recording, lock, Role::kHolder), delay, 1);
}

// Connects before the program can change its user or shut itself in.
[[gnu::constructor]] void connect_at_load() { Session::get<ProfileRecording>(); }

}  // namespace
}  // namespace lock2::record

// Every copy of lock2 in the process starts with these hooks: the one in this library, and any that the program links.
extern "C" [[gnu::visibility("default")]] constinit const lock2_hooks_t lock2_preloaded_hooks = {
    lock2::record::wait_begin, lock2::record::wait_end, lock2::record::contended_release, nullptr};
