#include "tools/cli/shared/snapshot.hpp"

#include <linux/futex.h>

#include <cctype>
#include <thread>

#include "lib/preload/layout.hpp"
#include "lib/rwlock/rwlock.hpp"
#include "tools/cli/shared/live_process.hpp"
#include "tools/cli/shared/processes.hpp"
#include "tools/cli/shared/rings.hpp"
#include "tools/cli/shared/signals.hpp"
#include "tools/cli/shared/text.hpp"
#include "tools/cli/shared/thread_ids.hpp"

namespace lock2::cli {
namespace {

using record::Place;

constexpr pid_t kLargestThreadId = 1 << 22;

bool is_loader(const std::string& module) { return module.starts_with("ld-linux") || module.starts_with("ld.so"); }

bool is_runtime(const std::string& module) {
  return module.starts_with("libc.so") || is_loader(module) || record::is_preload(module);
}

// The functions between the program's call and the kernel. Tail calls and stripping hide many of their names.
struct Layers {
  std::string names;  // In lower case.
  bool has_lock2 = false;
  bool has_preload = false;
  bool is_stripped = false;

  Layers(std::span<const Place> calls, Symbols& symbols) {
    for (const Place call : calls) {
      const std::vector<Frame>& frames = symbols.frames_at(call);
      const Frame& outer = frames.back();
      if (!is_runtime(outer.module) && !outer.is_lock2()) break;
      has_lock2 |= outer.is_lock2();
      has_preload |= record::is_preload(outer.module);
      is_stripped |= outer.is_lock2() && outer.source.function.empty();
      for (const Frame& frame : frames) names += frame.source.function + " ";
    }
    for (char& letter : names) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }

  [[nodiscard]] bool mention(std::initializer_list<const char*> words) const { return contains_any(names, words); }
  [[nodiscard]] bool are_a_condition_s() const { return mention({"cond_", "cond::", "condwait", "monitor_wait"}); }
  [[nodiscard]] bool are_an_ownerless_object_s() const {
    return mention({"sem_wait", "sem_timedwait", "sem_clockwait", "pthread_barrier_"});
  }
  [[nodiscard]] bool are_a_rwlock_s() const {
    return mention({"rwlock", "read_lock", "write_lock", "clock_read", "clock_write"});
  }
};

// Thread ids that come from the process's memory or records are inner ones: see thread_ids.hpp.
class Inspector {
 public:
  Inspector(pid_t pid, Evidence evidence, record::Common& tables, Symbols& symbols)
      : process_(pid, tables),
        tables_(tables),
        symbols_(symbols),
        shared_(pid),
        inner_pid_(inner_id(pid)),
        ids_(threads_by_inner_id(pid)),
        has_hooks_(evidence.profile != nullptr) {
    snapshot_.pid = pid;
    if (evidence.check != nullptr) read_records(*evidence.check);
    if (evidence.profile != nullptr) read_open_waits(*evidence.profile);
  }

  Snapshot inspect() {
    snapshot_.name = status_of(snapshot_.pid).value_or(TaskStatus{}).name;
    for (const auto& [inner, id] : ids_) {
      if (const std::optional<TaskStatus> status = status_of(id)) snapshot_.threads[id] = inspect(id, inner, *status);
    }
    snapshot_.error = process_.error();
    return snapshot_;
  }

  // Whether a thread had entered the handler of last_look.cpp, and not yet said what it was doing before.
  [[nodiscard]] bool came_too_soon() const { return came_too_soon_; }

  // Whether a lock's address was inferred from a futex sleep with a timeout. A wait begins with such sleeps, which may
  // be on another word than the lock's.
  [[nodiscard]] bool may_have_guessed() const { return may_have_guessed_; }

 private:
  struct Hold {
    Holder holder;
    record::Mode mode;
  };

  // Records from before an exec have the same ids, and an older serial.
  void read_records(const record::CheckRecording& recording) {
    const std::span all(recording.threads.data(), recording.threads_in_use());
    std::uint32_t serial = 0;
    for (const record::Thread& thread : all) {
      if (thread.process.pid == inner_pid_) serial = std::max(serial, thread.process.serial);
    }
    for (const record::Thread& thread : all) {
      if (thread.process != record::Process{serial, inner_pid_}) continue;
      const pid_t id = thread.owner.load().tid;
      records_[id] = &thread;
      thread.for_each_hold([&](const record::Acquisition& hold) {
        holds_.emplace(hold.identity(), Hold{holder(id, hold.stack), hold.mode});
      });
      const bool is_waiting_writer = thread.wait % 2 != 0 && thread.wanted.keeps_readers_out();
      if (is_waiting_writer) writers_.emplace(thread.wanted.identity(), id);
    }
  }

  void read_open_waits(const record::ProfileRecording& recording) {
    for (const record::OpenWait& wait : recording.open_waits) {
      if (wait.thread > 0 && wait.process.pid == inner_pid_) awaited_[wait.thread] = {wait.lock, wait.kind};
    }
  }

  ThreadState inspect(pid_t id, pid_t inner, const TaskStatus& status) {
    const auto known = records_.find(inner);
    const record::Thread* record = known != records_.end() ? known->second : nullptr;
    const Glimpse glimpse = process_.look_at(id);
    const auto calls = std::span(glimpse.calls).subspan(is_in_last_look(glimpse) ? glimpse.signal_depth : 0);
    const auto interruption =
        is_in_last_look(glimpse) && record != nullptr ? record->interruption.state.load() : record::Interruption::kNone;
    came_too_soon_ |= is_in_last_look(glimpse) && interruption == record::Interruption::kNone;
    const std::optional<Futex> futex =
        futex_wait_in(interruption == record::Interruption::kInSystemCall
                          ? SystemCall{record->interruption.number, record->interruption.arguments}
                          : glimpse.system_call);
    const bool runs = interruption == record::Interruption::kNone ? status.state == 'R'
                                                                  : interruption == record::Interruption::kRunning;
    const Layers layers(calls, symbols_);
    const bool is_recorded = record != nullptr && record->wait % 2 != 0;
    Wait wait{runs ? Wait::kRunning : Wait::kOther};
    if (is_recorded) {
      wait = recorded_wait(record->wanted, layers);
    } else if (layers.mention({"spin_lock"})) {
      wait = {Wait::kLock};
    } else if (layers.are_an_ownerless_object_s()) {
      // A semaphore or barrier has no holder, so only the stack is shown.
    } else if (is_awaiting(inner, record::WaitKind::kLock)) {
      wait = wait_for_lock2(awaited_[inner].first, layers);
    } else if (futex) {
      // The profiler only passes a program's own futex call on, though its frame is in the stack.
      const bool is_passed_on = is_awaiting(inner, record::WaitKind::kFutex);
      wait = layers.has_lock2 && !is_passed_on ? wait_in_lock2(*futex, layers) : wait_in_libc(*futex, layers);
    }
    wait.is_forever = !wait.holders.empty() && (is_recorded || (futex && !futex->has_timeout));
    const bool is_in_handler = interruption != record::Interruption::kNone;
    const bool is_stuck_awake =
        (is_recorded && wait.is_forever) || (is_in_handler && futex && would_sleep_for_ever(*futex));
    const Standstill otherwise = futex || is_recorded ? Standstill::kAsleep : Standstill::kNone;
    const record::Id stack = is_recorded && calls.empty()
                                 ? record->wanted.stack
                                 : add_stack_from_program(calls, wait.kind != Wait::kLock, tables_, symbols_);
    return {status.name, wait, stack, is_stuck_awake ? Standstill::kStuckAwake : otherwise};
  }

  [[nodiscard]] bool is_awaiting(pid_t inner, record::WaitKind kind) const {
    return awaited_.contains(inner) && awaited_.at(inner).second == kind;
  }

  [[nodiscard]] bool would_sleep_for_ever(const Futex& futex) const {
    return !futex.has_timeout && !shared_.let_others_wake(futex) &&
           process_.read<std::uint32_t>(futex.address) == futex.value;
  }

  bool is_in_last_look(const Glimpse& glimpse) {
    const std::span handler(glimpse.calls.data(), glimpse.signal_depth);
    return std::ranges::all_of(handler, [&](Place call) { return is_runtime(symbols_.module_name(call)); }) &&
           std::ranges::any_of(handler,
                               [&](Place call) { return symbols_.module_name(call) == record::kCheckLibrary; });
  }

  // A linked condition's whole wait is recorded as one for its mutex.
  Wait recorded_wait(const record::Acquisition& wanted, const Layers& layers) {
    Wait wait{Wait::kLock, wanted.lock.bits};
    for (auto [hold, end] = holds_.equal_range(wanted.identity()); hold != end; ++hold) {
      const bool is_behind_writer = yields_to_writers(wanted.mode) && writers_.contains(wanted.identity());
      if (is_behind_writer || waits_for(wanted.mode, hold->second.mode)) wait.holders.push_back(hold->second.holder);
    }
    return wait.holders.empty() && layers.are_a_condition_s() ? Wait{Wait::kCondition} : wait;
  }

  Wait wait_in_libc(const Futex& futex, const Layers& layers) {
    const auto value = static_cast<pid_t>(futex.value);
    pid_t owner = mutex_owner(futex.address);
    if (is_loader(symbols_.module_name(process_.place_of(futex.address)))) {
      return wait_for(Wait::kLoaderLock, futex.address, owner);
    }
    // Its owner may be in another process, or even in another namespace.
    if (shared_.let_others_wake(futex) && !is_living(owner)) owner = 0;
    const bool is_contended_mutex = value == 2 || (value & FUTEX_TID_MASK) == owner;
    if (is_contended_mutex && is_living(owner)) return wait_for(Wait::kLock, futex.address, owner);
    if (layers.mention({"mutex"})) return wait_for(Wait::kLock, futex.address, owner);
    if (layers.are_a_rwlock_s()) return wait_for_glibc_rwlock(futex.address);
    if (layers.are_a_condition_s()) return {Wait::kCondition};
    const pid_t joined = layers.mention({"once"}) ? 0 : joined_thread(futex);
    return joined != 0 ? Wait{Wait::kThread, 0, {{joined}}} : Wait{Wait::kOther};
  }

  // A join sleeps on a word of the thread's descriptor that the kernel clears when the thread ends. In glibc 2.43 it is
  // a state, known by its place after the descriptor's robust list; before, it was the thread's id. 0 if it is no join.
  [[nodiscard]] pid_t joined_thread(const Futex& futex) const {
    constexpr std::uint64_t kWithinDescriptor = 1024;
    const auto value = static_cast<pid_t>(futex.value);
    if (futex.is_private || process_.read<pid_t>(futex.address) != value) return 0;
    for (const auto& [inner, thread] : ids_) {
      const std::uint64_t list = robust_list_of(thread);
      const bool is_its_id = value == inner && (list == 0 || list - futex.address < kWithinDescriptor);
      if (is_its_id || futex.address - list < kWithinDescriptor) return thread;
    }
    return 0;
  }

  // For a wait in lock2 that is not on record. The hooks record every wait for a lock, so with them this is a
  // condition's. Without them, the lock is found from the word that it sleeps on.
  Wait wait_in_lock2(const Futex& futex, const Layers& layers) {
    // lock2's own sleeps are private. Any other, such as a join's, has only passed through one of its wrappers.
    if (!futex.is_private || is_loader(symbols_.module_name(process_.place_of(futex.address)))) {
      return wait_in_libc(futex, layers);
    }
    if (has_hooks_ || layers.are_a_condition_s()) return {Wait::kCondition};
    may_have_guessed_ |= futex.has_timeout;
    const Wait wait = wait_for_lock2(lock_around(futex.address, layers), layers);
    return layers.is_stripped && wait.holders.empty() ? Wait{Wait::kUnclear} : wait;
  }

  // Threads sleep on a lock's first word, except for a rwlock's readers and the writer that waits for them.
  std::uint64_t lock_around(std::uint64_t futex, const Layers& layers) {
    if (!layers.are_a_rwlock_s() && !layers.is_stripped) return futex;
    const auto is_at = [&](std::size_t offset, std::uint32_t key_bits, std::uint32_t readers_bits) {
      const auto rwlock = process_.read<lock2_rwlock_t>(futex - offset);
      return rwlock && internal::has_writer(rwlock->drainer) && (rwlock->writers.key & key_bits) == key_bits &&
             (rwlock->readers & readers_bits) == readers_bits;
    };
    using namespace internal;
    constexpr std::size_t kOfReaders = offsetof(lock2_rwlock_t, writes);
    constexpr std::size_t kOfWriter = offsetof(lock2_rwlock_t, readers);
    if (is_at(kOfReaders, kHeld | kReadersAsleep, 0)) return futex - kOfReaders;
    return is_at(kOfWriter, kHeld, Readers::kWriterAsleep) ? futex - kOfWriter : futex;
  }

  Wait wait_for_glibc_rwlock(std::uint64_t futex) {
    const std::uint64_t address = futex / 8 * 8 - offsetof(pthread_rwlock_t, __data.__wrphase_futex);
    const auto rwlock = process_.read<pthread_rwlock_t>(address);
    return wait_for(Wait::kLock, address, rwlock ? rwlock->__data.__cur_writer : 0);
  }

  // A linked lock has no owner, and lies among other data. So an owner counts only if the wait came through a preload.
  Wait wait_for_lock2(std::uint64_t core, const Layers& layers) {
    if (!layers.has_preload) return wait_for(Wait::kLock, core, 0);
    const std::uint64_t rwlock = core - offsetof(preload::Rwlock, core);
    const pid_t writer = process_.read<pid_t>(rwlock + offsetof(preload::Rwlock, writer)).value_or(0);
    const std::uint64_t mutex = core - offsetof(preload::Mutex, core);
    const pid_t owner = layers.are_a_rwlock_s() ? 0 : mutex_owner(mutex);
    const bool is_mutex = is_living(owner) || (owner != 0 && !layers.is_stripped && process_.read<int>(mutex) == 0);
    if (is_mutex) return wait_for(Wait::kLock, mutex, owner);
    return wait_for(Wait::kLock, rwlock, is_living(writer) ? writer : 0);
  }

  // glibc's and the preload's mutexes have these two fields in the same places. 0 if it is no locked mutex.
  [[nodiscard]] pid_t mutex_owner(std::uint64_t address) const {
    constexpr int kKindsBelow = 1024;
    const auto mutex = process_.read<pthread_mutex_t>(address);
    if (!mutex || mutex->__data.__kind < 0 || mutex->__data.__kind >= kKindsBelow) return 0;
    return mutex->__data.__owner > 0 && mutex->__data.__owner <= kLargestThreadId ? mutex->__data.__owner : 0;
  }

  Wait wait_for(Wait::Kind kind, std::uint64_t address, pid_t owner) {
    return {kind, process_.place_of(address).bits, owner != 0 ? std::vector{holder(owner)} : std::vector<Holder>()};
  }

  [[nodiscard]] Holder holder(pid_t inner, record::Id took_at = 0) const {
    return is_living(inner) ? Holder{ids_.at(inner), took_at} : Holder{inner, took_at, true};
  }

  [[nodiscard]] bool is_living(pid_t inner) const { return ids_.contains(inner); }

  LiveProcess process_;
  record::Common& tables_;
  Symbols& symbols_;
  SharedMappings shared_;
  pid_t inner_pid_;
  std::map<pid_t, pid_t> ids_;  // The outer for each inner.
  bool has_hooks_;
  bool came_too_soon_ = false;
  bool may_have_guessed_ = false;
  std::map<pid_t, const record::Thread*> records_;
  std::multimap<std::uint64_t, Hold> holds_;                             // By the lock's identity.
  std::multimap<std::uint64_t, pid_t> writers_;                          // Those that keep new readers out, likewise.
  std::map<pid_t, std::pair<std::uint64_t, record::WaitKind>> awaited_;  // With the object's address.
  Snapshot snapshot_;
};

}  // namespace

std::vector<pid_t> Snapshot::ring() const {
  std::map<pid_t, std::vector<pid_t>> obstacles;
  for (const auto& [id, thread] : threads) {
    for (const Holder& holder : thread.wait.holders) {
      if (!holder.has_ended) obstacles[id].push_back(holder.thread);
    }
  }
  return find_ring(obstacles);
}

Snapshot take_snapshot(pid_t process, Evidence evidence, record::Common& tables, Symbols& symbols) {
  constexpr int kAttempts = 100;
  constexpr std::chrono::milliseconds kLongerThanFirstSleeps{150};
  for (int attempt = 1;; ++attempt) {
    Inspector inspector(process, evidence, tables, symbols);
    Snapshot snapshot = inspector.inspect();
    const bool lets_waits_settle = inspector.may_have_guessed() && attempt == 1;
    if (!(inspector.came_too_soon() || lets_waits_settle) || attempt == kAttempts) return snapshot;
    std::this_thread::sleep_for(lets_waits_settle ? kLongerThanFirstSleeps : kLookInterval);
  }
}

record::Id add_stack_from_program(std::span<const Place> calls, bool with_call, record::Common& tables,
                                  Symbols& symbols) {
  std::size_t first = 0;
  while (first < calls.size() && is_runtime(symbols.module_name(calls[first]))) ++first;
  if (first == calls.size()) first = 0;
  const bool is_in_lock2 = first < calls.size() && symbols.frames_at(calls[first]).back().is_lock2();
  if (with_call && first != 0 && !is_in_lock2 && !record::is_preload(symbols.module_name(calls[first - 1]))) --first;
  record::Stack stack{static_cast<std::uint32_t>(calls.size() - first), {}};
  std::copy(calls.begin() + static_cast<std::ptrdiff_t>(first), calls.end(), stack.calls.begin());
  return calls.empty() ? 0 : tables.add_stack(stack);
}

}  // namespace lock2::cli
