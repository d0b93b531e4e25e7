// lock2 profile, inside the program: the record of waits. Nothing here runs unless a thread has to wait.
#include "tools/record/profiler.hpp"

#include <lock2/hooks.h>
#include <pthread.h>
#include <sys/prctl.h>

#include <algorithm>
#include <utility>

#include "lib/preload/libc.hpp"
#include "lib/thread_slot.hpp"
#include "platform/posix/posix.hpp"
#include "tools/record/module_marks.hpp"
#include "tools/record/next.hpp"
#include "tools/record/places.hpp"
#include "tools/record/session.hpp"

LOCK2_RECORDER_EXPORT const lock2_hooks_t lock2_preloaded_hooks;

namespace lock2::record {
namespace {

using platform::kMicrosecond;
using platform::kMillisecond;

// The holder may hear nothing of a wait that is shorter than this, because the waiter has only polled.
constexpr Nanos kUnnoticedWait = kMicrosecond;

// A holder pays for a stack only once this much delay has built up. Less is left for the next holder.
constexpr Nanos kSmallestBlame = 20 * kMicrosecond;

// A token is a slot's index with this bit, or else a time with the wait's kind in its lowest bits, or 0 for a wait that
// is not followed at all.
constexpr std::uint64_t kIsSlot = std::uint64_t{1} << 63;
constexpr unsigned kKindBits = 4;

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
  Debt(const void* lock, WaitKind kind) : word_(Session::state().debts[index_of(lock, kind)]) {}

  void start(Nanos time, std::uint32_t weight) { word_.fetch_add(waiter_since(time) * weight, kOrder); }

  // If `time` is the wait's start, the whole wait is taken out of the debt.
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

  // Futexes have their own half of the table, since idle threads run up large debts there.
  static std::size_t index_of(const void* lock, WaitKind kind) {
    const std::size_t hash = internal::spread<ProcessState::kDebtBits - 1>(reinterpret_cast<std::uintptr_t>(lock));
    return 2 * hash + (kind == WaitKind::kFutex ? 1 : 0);
  }

  static std::uint64_t as_base(Nanos time) { return static_cast<std::uint64_t>(time) >> kTickBits << kWaiterBits; }
  static std::uint64_t waiter_since(Nanos time) { return 1 - as_base(time); }

  std::atomic<std::uint64_t>& word_;
};

// The row for the caller's stack, or 0.
Id find_row(ProfileRecording& recording, const void* lock, WaitKind kind, Role role) {
  const Id stack = current_stack(recording.common, Origin::here(), kMaxFrames);
  const auto intern = [&](Place place, std::uint32_t process, bool may_add) {
    const auto fill = [&](Row& row) {
      row.lock = place;
      row.process = process;
      row.stack = stack;
      row.role = role;
      row.kind = kind;
    };
    const std::uint64_t sort = static_cast<std::uint64_t>(kind) << 8 | static_cast<std::uint64_t>(role);
    const std::uint64_t hash = mix(mix(mix(mix(0, place.bits), process), stack), sort);
    return recording.figures.rows.intern(hash, fill, may_add);
  };
  const Place place = place_of(recording.common, lock);
  if (place.module() != 0) return intern(place, 0, true);
  const auto& rows = recording.figures.rows;
  // A program may make a new condition for each request. Those must not use up the room for locks.
  const bool is_lock = kind == WaitKind::kLock || kind == WaitKind::kSpinLock;
  const Id own = intern(place, Session::process().serial, rows.size() < rows.kCapacity / (is_lock ? 2 : 4));
  return own != 0 ? own : intern({}, 0, true);
}

// The time, or 0 if nobody is recording. An idle process does not read the clock.
Nanos time_if_recording(ProfileRecording& recording) {
  Nanos until = recording.until.load(std::memory_order_acquire);
  if (until == 0) return 0;
  const Nanos time = now();
  if (time < until) return time;
  recording.until.compare_exchange_strong(until, 0);
  return 0;
}

std::int32_t this_thread() { return static_cast<std::int32_t>(preload::thread_id()); }

void add_event(Figures& figures, Id row, const void* lock, Nanos start, Nanos end) {
  const bool is_long = end - start >= kLongWait;
  const bool is_for_work = !may_have_holder(figures.rows[row].kind);
  if (is_for_work && !is_long) return;
  const std::uint64_t room = is_long && !is_for_work ? Figures::kEvents + 1 : Figures::kEvents / 2;
  if (figures.event_claims.load(std::memory_order_relaxed) >= room) return;
  const std::uint64_t index = figures.event_claims.fetch_add(1, std::memory_order_relaxed);
  if (index >= Figures::kEvents) return;
  Event& event = figures.events[index];
  event.thread = {Session::process().pid, this_thread()};
  event.lock = reinterpret_cast<std::uintptr_t>(lock);
  event.start = start;
  event.end = end;
  event.row.store(row, std::memory_order_release);
}

void add_to_row(ProfileRecording& recording, Id id, const void* lock, Nanos length, Nanos end, std::uint32_t weight) {
  Row& row = recording.figures.rows[id];
  row.count.fetch_add(weight, std::memory_order_relaxed);
  row.total.fetch_add(length * weight, std::memory_order_relaxed);
  Nanos longest = row.longest.load(std::memory_order_relaxed);
  while (length > longest && !row.longest.compare_exchange_weak(longest, length, std::memory_order_relaxed)) continue;
  if (recording.tracing.load(std::memory_order_relaxed)) add_event(recording.figures, id, lock, end - length, end);
}

// Whether this thread has begun a wait since end_waits_of_this_thread.
LOCK2_PRELOADED_TLS bool has_waited = false;

// A wait that was left keeps its slot, in case it goes on. So each one moves the thread on to other slots.
LOCK2_PRELOADED_TLS std::uint32_t waits_left = 0;

LOCK2_PRELOADED_TLS const OpenWait* latest_slot = nullptr;

// Its destructor ends the waits of a thread that is cancelled in one.
pthread_key_t thread_end_key;
constinit bool has_thread_end_key = false;

constexpr std::size_t kSlotsPerThread = 16;

// A thread keeps to its first slot if it can, so that the slot stays in its cache.
OpenWait& own_slot(ProfileRecording& recording, std::size_t index) {
  const std::uint64_t thread = std::uint64_t{waits_left} << 32 | preload::thread_id();
  const std::uint64_t first = mix(mix(0, thread), Session::process().serial) >> 32;
  return recording.open_waits[(first + index) % recording.open_waits.size()];
}

// Null if there is none.
OpenWait* claim_slot(ProfileRecording& recording, const void* lock) {
  if (has_thread_end_key && !std::exchange(has_waited, true)) pthread_setspecific(thread_end_key, &has_waited);
  for (std::size_t index = 0; index < kSlotsPerThread; ++index) {
    OpenWait& slot = own_slot(recording, index);
    std::uint64_t free = 0;
    if (!slot.lock.compare_exchange_strong(free, reinterpret_cast<std::uintptr_t>(lock), std::memory_order_acquire)) {
      continue;
    }
    slot.process = Session::process();
    slot.last_thread = this_thread();
    latest_slot = &slot;
    return &slot;
  }
  return nullptr;
}

// `row` is 0 if the stack is yet to be taken. A short wait of weight 0 is one that sampling has skipped.
void count_wait(ProfileRecording& recording, const void* lock, WaitKind kind, Id row, Nanos start, Nanos end,
                std::uint32_t weight) {
  if (const Nanos since = recording.since.load(std::memory_order_relaxed); start < since) {
    start = std::min(since, end);
    row = 0;
  }
  if (end - start >= kLongWait) weight = 1;
  if (weight == 0) return;
  if (row == 0) row = find_row(recording, lock, kind, Role::kWaiter);
  if (row != 0) return add_to_row(recording, row, lock, end - start, end, weight);
  recording.figures.lost_waits.fetch_add(weight, std::memory_order_relaxed);
}

// The holders are to be blamed only for a wait that they heard of. Any other is taken out of the debt whole, or it
// would fall on some later holder.
void close_slot(ProfileRecording& recording, OpenWait& slot, const void* lock, Nanos end, bool acquired) {
  slot.end = end;
  if (slot.weight != 0 && may_have_holder(slot.kind)) {
    const bool noticed = acquired && end - slot.start >= kUnnoticedWait && slot.start >= recording.since;
    Debt(lock, slot.kind).stop(noticed ? end : slot.start, slot.weight);
  }
  if (end != 0) count_wait(recording, lock, slot.kind, slot.weight != 0 ? slot.row : 0, slot.start, end, slot.weight);
}

// Where Yama lets a process be traced only by its ancestors, `lock2 check --pid` needs this. The tracer must still be
// the same user, or root. A forked child does not inherit it.
void allow_inspection() {
  const platform::KeepErrno keep_errno;
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
}

// Gives the hooks to a program that has the static library. An older copy has no note to receive them by, so its locks
// are hidden if the linker has dropped the import too.
void examine_program(ProfileRecording& recording) {
  const link_map& program = *_r_debug.r_map;
  if (give_entry_point(program, LOCK2_NOTE_HOOKS, &lock2_preloaded_hooks)) return;
  if (!has_static_library(program) || has_dynamic_name(program, "lock2_preloaded_hooks")) return;
  const Id module = place_of(recording.common, program.l_ld).module();
  if (module != 0) recording.hides_locks[module - 1] = true;
}

// Connects before the program can change its user or enter a sandbox.
LOCK2_AFTER_THE_PRELOAD void connect_at_load() {
  const platform::KeepErrno keep_errno;
  auto* recording = Session::get<ProfileRecording>();
  if (recording == nullptr) return;
  examine_program(*recording);
  has_thread_end_key = pthread_key_create(&thread_end_key, [](void* /*value*/) { end_waits_of_this_thread(); }) == 0;
  if (!Session::is_attachable() || access("/proc/sys/kernel/yama", F_OK) != 0) return;
  allow_inspection();
  pthread_atfork(nullptr, nullptr, allow_inspection);
}

// The preload tries these attributes itself as it starts. That is before the process is connected, and so not noted.
int note_kind(bool stays_glibc_s, int error) {
  if (stays_glibc_s && Session::census() != nullptr) Session::get<ProfileRecording>()->has_glibc_locks = true;
  return error;
}

LOCK2_NEXT(pthread_mutexattr_setpshared, int(pthread_mutexattr_t*, int))
LOCK2_NEXT(pthread_mutexattr_setprotocol, int(pthread_mutexattr_t*, int))
LOCK2_NEXT(pthread_mutexattr_setrobust, int(pthread_mutexattr_t*, int))
LOCK2_NEXT(pthread_rwlockattr_setpshared, int(pthread_rwlockattr_t*, int))

}  // namespace

// The stack is taken here, while the thread would be waiting anyway, and not at the end, when it holds the lock.
std::uint64_t begin_wait(const void* object, WaitKind kind) {
  auto* recording = Session::get<ProfileRecording>();
  if (recording == nullptr) return 0;
  const Nanos start = time_if_recording(*recording);
  OpenWait* slot = claim_slot(*recording, object);
  if (slot == nullptr) {
    // The command cannot see this wait, so it counts as lost unless it ends.
    if (start != 0) recording->figures.lost_waits.fetch_add(1, std::memory_order_relaxed);
    return start != 0 ? static_cast<std::uint64_t>(start) >> kKindBits << kKindBits | static_cast<std::uint64_t>(kind)
                      : 0;
  }
  slot->kind = kind;
  slot->start = start != 0 ? start : -recording->since.load(std::memory_order_relaxed);
  slot->weight = start != 0 ? sampler.weigh(start) : 0;
  if (slot->weight != 0) {
    slot->row = find_row(*recording, object, kind, Role::kWaiter);
    if (may_have_holder(kind)) Debt(object, kind).start(start, slot->weight);
  } else if (start != 0 && !recording->figures.sampled.load(std::memory_order_relaxed)) {
    recording->figures.sampled.store(true, std::memory_order_relaxed);
  }
  slot->thread.store(this_thread(), std::memory_order_release);
  return kIsSlot | static_cast<std::uint64_t>(slot - recording->open_waits.data());
}

void end_wait(const void* object, std::uint64_t token, bool acquired) {
  if (token == 0) return;
  ProfileRecording& recording = *Session::get<ProfileRecording>();
  const Nanos end = time_if_recording(recording);
  if ((token & kIsSlot) == 0) {
    if (end == 0) return;
    const auto start = static_cast<Nanos>(token);
    if (start >= recording.since) recording.figures.lost_waits.fetch_sub(1, std::memory_order_relaxed);
    count_wait(recording, object, static_cast<WaitKind>(token % (1U << kKindBits)), 0, start, end, 1);
    return;
  }
  OpenWait& slot = recording.open_waits[token & ~kIsSlot];
  if (slot.thread.exchange(0, std::memory_order_acq_rel) == OpenWait::kBeingLeft) return;
  close_slot(recording, slot, object, end, acquired);
  slot.lock.store(0, std::memory_order_release);
}

void blame_release(const void* object, WaitKind kind) {
  auto* recording = Session::get<ProfileRecording>();
  if (recording == nullptr) return;
  const Nanos time = time_if_recording(*recording);
  const Nanos delay = time != 0 ? Debt(object, kind).collect(time) : 0;
  const Id row = delay != 0 ? find_row(*recording, object, kind, Role::kHolder) : 0;
  if (row != 0) add_to_row(*recording, row, object, delay, time, 1);
}

bool is_in_wait() {
  return latest_slot != nullptr && latest_slot->thread.load(std::memory_order_relaxed) == this_thread();
}

void end_waits_of_this_thread() {
  if (!std::exchange(has_waited, false)) return;
  ProfileRecording& recording = *Session::get<ProfileRecording>();
  bool has_left_one = false;
  for (std::size_t index = 0; index < kSlotsPerThread; ++index) {
    OpenWait& slot = own_slot(recording, index);
    std::int32_t self = this_thread();
    if (slot.thread != self || slot.process != Session::process()) continue;
    if (!slot.thread.compare_exchange_strong(self, OpenWait::kBeingLeft)) continue;
    close_slot(recording, slot, reinterpret_cast<const void*>(slot.lock.load()), time_if_recording(recording), false);
    slot.start = now();
    slot.weight = 0;
    // A fiber that has ended the wait on another thread meanwhile has left it to this one to free the slot.
    if (slot.thread.exchange(0) == 0) slot.lock.store(0, std::memory_order_release);
    has_left_one = true;
  }
  if (has_left_one) ++waits_left;
}

}  // namespace lock2::record

using namespace lock2::record;

// Every copy of lock2 in the process calls these hooks: the one in this library, and any that the program links.
LOCK2_RECORDER_EXPORT constinit const lock2_hooks_t lock2_preloaded_hooks = {
    [](void* kind, const void* object) {
      return begin_wait(object, static_cast<WaitKind>(reinterpret_cast<std::uintptr_t>(kind)));
    },
    [](void* /*context*/, const void* object, std::uint64_t token, bool acquired) {
      end_wait(object, token, acquired);
    },
    [](void* /*context*/, const void* lock) { blame_release(lock, WaitKind::kLock); }, nullptr};

// Any value but 0 makes a lock that the profile cannot see into, which the report has to admit.
// NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
#define LOCK2_WATCH_ATTRIBUTE(name, Attributes)                                \
  LOCK2_RECORDER_EXPORT int name(Attributes* attributes, int value) noexcept { \
    return note_kind(value != 0, next_##name(attributes, value));              \
  }
LOCK2_WATCH_ATTRIBUTE(pthread_mutexattr_setpshared, pthread_mutexattr_t)
LOCK2_WATCH_ATTRIBUTE(pthread_mutexattr_setprotocol, pthread_mutexattr_t)
LOCK2_WATCH_ATTRIBUTE(pthread_mutexattr_setrobust, pthread_mutexattr_t)
LOCK2_WATCH_ATTRIBUTE(pthread_rwlockattr_setpshared, pthread_rwlockattr_t)
// NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
