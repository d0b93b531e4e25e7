// lock2 check, inside the program. It only records: each thread's holds and wait, and each ordering of two locks the
// first time that it occurs. The command looks for the cycles, so nothing here locks or allocates.
#include <lock2/detail/checked.h>

#include <utility>

#include "lib/preload/observer.hpp"
#include "tools/record/cache.hpp"
#include "tools/record/generations.hpp"
#include "tools/record/places.hpp"
#include "tools/record/threads.hpp"

namespace lock2::record {
namespace {

using preload::Access;
using preload::Attempt;
using preload::Blocking;

// Every acquisition records this many calls, since any lock may turn out to be the first of a pair.
constexpr std::uint32_t kFrames = 16;

constinit Cache<16, 1> sent_messages;

// Mutexes that one thread has locked and another unlocked. They serve as semaphores, and nobody holds them.
constinit Cache<10, 1> ownerless;

// The lock that `Thread::wanted` describes. A lock call in a signal handler overwrites both.
LOCK2_PRELOADED_TLS const void* announced = nullptr;

// A lock call, from the preload or from checked code.
struct Request {
  const Attempt& attempt;
  Mode mode;
  bool is_process_shared = false;
};

// A thread can have a read lock beside the upgradable one, so the latter is listed under the next address.
const void* listed_as(const void* lock, Mode mode) {
  return static_cast<const char*>(lock) + (mode == Mode::kUpgradable ? 1 : 0);
}

// It fills `acquisition` in place. Copying a struct whose fields have just been written stalls the CPU, which would add
// a tenth to the cost of a checked lock.
void describe(CheckRecording& recording, const Request& request, Origin origin, Acquisition& acquisition) {
  const Attempt& attempt = request.attempt;
  acquisition.is_rwlock = attempt.access != Access::kMutex;
  acquisition.mode = request.mode;
  acquisition.is_process_shared = request.is_process_shared;
  acquisition.prefers_writers = attempt.prefers_writers;
  acquisition.generation = generation_of(recording, attempt.lock, attempt.spare);
  acquisition.lock = place_of(recording.common, attempt.lock);
  acquisition.stack = current_stack(recording.common, origin, kFrames);
}

bool is_ownerless(const CheckRecording& recording, const Acquisition& acquisition) {
  return recording.has_ownerless_locks.load(std::memory_order_relaxed) && ownerless.find(acquisition.identity()) != 0;
}

// Waits while the mailbox is full, so that nothing is lost.
void post(CheckRecording& recording, const Message& message) {
  Mailbox& mailbox = recording.mailbox;
  do {
    const std::uint32_t index = mailbox.next.fetch_add(1, std::memory_order_relaxed) % Mailbox::kSlots;
    Mailbox::State empty = Mailbox::kEmpty;
    if (mailbox.states[index].compare_exchange_strong(empty, Mailbox::kFilling, std::memory_order_acquire)) {
      mailbox.slots[index] = message;
      mailbox.states[index].store(Mailbox::kFull, std::memory_order_release);
      return;
    }
  } while (Session::wait_for_command());
  recording.lost_messages.fetch_add(1, std::memory_order_relaxed);
}

[[gnu::noinline]] void send(CheckRecording& recording, Thread& thread, Message::Kind kind, const Acquisition& held) {
  Message message{kind, {thread.process, thread.owner.load().tid, held, thread.wanted, {}}};
  Gates& gates = message.ordering.gates;
  std::size_t count = 0;
  for (const Hold& hold : Holds(thread)) {
    if (count == gates.size() || hold.lock.load(std::memory_order_relaxed) == nullptr) continue;
    gates[count++] = Gate::of(hold.acquisition);
  }
  post(recording, message);
}

// `subject` is a hash of everything that sets this message apart from earlier ones.
void send_once(CheckRecording& recording, Thread& thread, Message::Kind kind, const Acquisition& held,
               std::uint64_t subject) {
  const std::uint64_t epoch = recording.epoch.load(std::memory_order_relaxed);
  const std::uint64_t hash = mix(mix(subject, (epoch << 8 | kind) << 32 | thread.process.serial), 0);
  if (sent_messages.find(hash) != 0) return;
  send(recording, thread, kind, held);
  sent_messages.add(hash, 1);
}

std::uint64_t stacks_of(const Acquisition& held, const Acquisition& wanted) {
  return std::uint64_t{held.stack} << 32 | wanted.stack;
}

// The same pair of locks is sent again if other locks are held around it, since those may be what made its order safe.
void note_orderings(CheckRecording& recording, Thread& thread) {
  const Acquisition& wanted = thread.wanted;
  std::uint64_t context = Gate::of(wanted).bits;
  for (const Hold& hold : Holds(thread)) {
    if (hold.lock.load(std::memory_order_relaxed) != nullptr)
      context = mix(context, mix(0, Gate::of(hold.acquisition).bits));
  }
  const auto note = [&](const Acquisition& held) {
    const std::uint64_t subject = mix(mix(context, recording.by_stack ? stacks_of(held, wanted) : 0), held.lock.bits);
    send_once(recording, thread, Message::kOrdering, held, subject);
  };
  for (const Hold& hold : Holds(thread)) {
    if (hold.lock.load(std::memory_order_relaxed) != nullptr) note(hold.acquisition);
  }
  if (wanted.keeps_readers_out()) note({});
}

// The thread's hold on this lock, or null. All modes but kUpgradable share one entry. A hold on an earlier lock at the
// same address, which was freed while locked, is dropped.
[[gnu::always_inline]] inline Hold* own_hold(CheckRecording& recording, Thread& thread, const Attempt& attempt,
                                             Mode mode) {
  Hold* hold = Holds(thread).find(listed_as(attempt.lock, mode));
  if (hold == nullptr || hold->acquisition.generation == generation_of(recording, attempt.lock, attempt.spare))
    return hold;
  Holds(thread).remove(*hold);
  return nullptr;
}

void set_waiting(Thread& thread, bool waiting) {
  const std::uint64_t idle = (thread.wait.load(std::memory_order_relaxed) | 1) + 1;
  thread.wait.store(waiting ? idle + 1 : idle, std::memory_order_release);
}

[[gnu::noinline]] void release_for_another_thread(CheckRecording& recording, const void* lock) {
  const Process process = Session::process();
  for (std::uint32_t index = 0; index < recording.threads_in_use(); ++index) {
    Thread& other = recording.threads[index];
    Hold* hold = other.process == process ? Holds(other).find(lock) : nullptr;
    if (hold == nullptr) continue;
    const Acquisition held = hold->acquisition;
    const void* expected = lock;
    if (!hold->lock.compare_exchange_strong(expected, nullptr) || ownerless.find(held.identity()) != 0) continue;
    ownerless.add(held.identity(), 1);
    recording.has_ownerless_locks.store(true);
    post(recording, {Message::kHandedOver, {process, other.owner.load().tid, held, {}, {}}});
  }
}

// Holds that did not fit in the list. Their unlocks must not be mistaken for releases of another thread's lock.
LOCK2_PRELOADED_TLS std::uint64_t unlisted_holds = 0;

void before_lock(CheckRecording& recording, Thread& thread, const Request& request, Origin origin) {
  const Attempt& attempt = request.attempt;
  // A call that can give up completes no deadlock.
  if (attempt.blocking != Blocking::kForever) return;
  const Hold* own = own_hold(recording, thread, attempt, Mode::kExclusive);
  if (own == nullptr && attempt.prefers_writers && request.mode != Mode::kUpgrade)
    own = own_hold(recording, thread, attempt, Mode::kUpgradable);
  const bool has_it_alone = own != nullptr && own->acquisition.mode == Mode::kExclusive;
  const bool reads_again = own != nullptr && !has_it_alone && request.mode == Mode::kRead;
  if ((reads_again && attempt.nests_reads) || (has_it_alone && attempt.checks_owner)) return;  // It returns at once.
  const bool is_nested_upgradable = own != nullptr && !has_it_alone && request.mode == Mode::kUpgradable;

  set_waiting(thread, false);
  announced = attempt.lock;
  describe(recording, request, origin, thread.wanted);
  if (is_nested_upgradable) thread.wanted.mode = Mode::kNestedUpgradable;
  if (is_ownerless(recording, thread.wanted)) return;
  if (reads_again) {
    const std::uint64_t subject = mix(mix(0, stacks_of(own->acquisition, thread.wanted)), thread.wanted.lock.bits);
    send_once(recording, thread, Message::kNestedRead, own->acquisition, subject);
  } else if (own == nullptr || !waits_for(thread.wanted.mode, own->acquisition.mode)) {
    if (!Holds(thread).empty() || thread.wanted.prefers_writers) note_orderings(recording, thread);
  }
  set_waiting(thread, true);
}

void after_lock(CheckRecording& recording, Thread& thread, const Request& request, bool acquired) {
  const Attempt& attempt = request.attempt;
  set_waiting(thread, false);
  const bool is_described = std::exchange(announced, nullptr) == attempt.lock;
  if (!acquired) return;
  Hold* own = own_hold(recording, thread, attempt, request.mode);
  if (own != nullptr) {
    ++own->depth;
    return;
  }
  Acquisition unannounced;
  if (!is_described) describe(recording, request, Origin::here(), unannounced);
  const Acquisition& acquisition = is_described ? thread.wanted : unannounced;
  if (is_ownerless(recording, acquisition)) return;
  if (Holds(thread).add(listed_as(attempt.lock, request.mode), acquisition)) return;
  ++unlisted_holds;
  recording.lost_holds.fetch_add(1, std::memory_order_relaxed);
}

void before_unlock(CheckRecording& recording, Thread& thread, const void* lock) {
  if (Hold* own = Holds(thread).find(lock)) {
    if (--own->depth == 0) Holds(thread).remove(*own);
  } else if (unlisted_holds != 0) {
    --unlisted_holds;
  } else {
    release_for_another_thread(recording, lock);
  }
}

void forget(CheckRecording& /*recording*/, Thread& thread, const void* lock) {
  if (Hold* own = Holds(thread).find(lock)) Holds(thread).remove(*own);
}

// A fiber may change threads while it holds a lock, so no thread's list can have it.
void note_fiber(CheckRecording& recording, Thread& thread, const Request& request) {
  Acquisition held{};
  describe(recording, request, Origin::here(), held);
  send_once(recording, thread, Message::kTakenByFiber, held, mix(0, held.stack));
}

template <auto handle, class... Arguments>
void dispatch(const Arguments&... arguments) {
  auto* recording = Session::get<CheckRecording>();
  if (recording == nullptr) return;
  if (Thread* thread = this_thread(*recording)) handle(*recording, *thread, arguments...);
}

// Connects before the program can change its user or enter a sandbox.
LOCK2_AFTER_THE_PRELOAD void connect_at_load() { Session::get<CheckRecording>(); }

// Only the kinds that stay glibc's can be shared between processes, and among rwlocks they all are.
Request pthread_request(const Attempt& attempt) {
  constexpr int kSharedKind = 128;
  const bool is_process_shared =
      attempt.spare == nullptr &&
      (attempt.access != Access::kMutex ||
       (static_cast<const pthread_mutex_t*>(attempt.lock)->__data.__kind & kSharedKind) != 0);
  return {attempt, attempt.access == Access::kRead ? Mode::kRead : Mode::kExclusive, is_process_shared};
}

Mode linked_mode(unsigned how) {
  if ((how & LOCK2_HOW_UPGRADE) != 0) return Mode::kUpgrade;
  if ((how & LOCK2_HOW_UPGRADABLE) != 0) return Mode::kUpgradable;
  return (how & LOCK2_HOW_READ) != 0 ? Mode::kRead : Mode::kExclusive;
}

Attempt linked_attempt(const void* lock, unsigned how) {
  const bool is_rwlock = (how & LOCK2_HOW_RWLOCK) != 0;
  const Access exclusive = is_rwlock ? Access::kWrite : Access::kMutex;
  return {
      .lock = lock,
      .spare = nullptr,
      .access = (how & LOCK2_HOW_READ) != 0 ? Access::kRead : exclusive,
      .blocking = (how & (LOCK2_HOW_TRY | LOCK2_HOW_FIBER)) != 0 ? Blocking::kNever : Blocking::kForever,
      .checks_owner = false,
      .nests_reads = true,
      .prefers_writers = is_rwlock,
  };
}

}  // namespace
}  // namespace lock2::record

namespace lock2::preload::observer {

using record::dispatch;

void before_lock(const Attempt& attempt) {
  dispatch<record::before_lock>(record::pthread_request(attempt), record::Origin::here());
}

void after_lock(const Attempt& attempt, bool acquired) {
  dispatch<record::after_lock>(record::pthread_request(attempt), acquired);
}

void before_unlock(const void* lock) { dispatch<record::before_unlock>(lock); }

void on_init(const void* lock) {
  record::start_generation(lock);
  dispatch<record::forget>(lock);
}

void on_destroy(const void* lock) { dispatch<record::forget>(lock); }

}  // namespace lock2::preload::observer

using namespace lock2::record;

// Code that was compiled with LOCK2_CHECKED calls this.
void lock2_preloaded_checker(unsigned event, const void* lock, unsigned how) {
  const Attempt attempt = linked_attempt(lock, how);
  const Request request{attempt, linked_mode(how)};
  // An upgrade comes as the release of a read lock, and then a lock call that gets a read lock back if it fails. In
  // truth the thread has the upgradable lock until the upgrade succeeds.
  const bool is_upgrade = request.mode == Mode::kUpgrade;
  if (event == LOCK2_CHECKED_NEW) return lock2::preload::observer::on_init(lock);
  if (event == LOCK2_CHECKED_ASKS) return dispatch<before_lock>(request, Origin::here());
  if (event == LOCK2_CHECKED_RELEASES) return is_upgrade ? void() : dispatch<before_unlock>(lock);
  if (event == LOCK2_CHECKED_GOT && (how & LOCK2_HOW_FIBER) != 0) return dispatch<note_fiber>(request);
  const bool acquired = event != LOCK2_CHECKED_GAVE_UP && !(is_upgrade && (how & LOCK2_HOW_READ) != 0);
  dispatch<after_lock>(request, acquired);
  if (event == LOCK2_CHECKED_KEEPS_READ || (is_upgrade && acquired))
    dispatch<before_unlock>(listed_as(lock, Mode::kUpgradable));
}
