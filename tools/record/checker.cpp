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

// Every acquisition pays for these, since any lock may turn out to be the first of a pair.
constexpr std::uint32_t kFrames = 16;

constinit Cache<16, 1> sent_messages;

// Mutexes that one thread has locked and another unlocked. They serve as semaphores, and nobody holds them.
constinit Cache<10, 1> ownerless;

// The lock that `Thread::wanted` describes. A signal handler's replaces it.
LOCK2_PRELOADED_TLS const void* announced = nullptr;

// In place: copying a struct whose fields have just been written stalls the CPU, for a tenth of a checked lock's cost.
void describe(CheckRecording& recording, const Attempt& attempt, Origin origin, Acquisition& acquisition) {
  acquisition.is_rwlock = attempt.access != Access::kMutex;
  acquisition.shared = attempt.access == Access::kRead;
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

// `subject` is a hash of all that would make it news.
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

// The same two locks under other outer ones are news, since the outer ones may be what made their order safe.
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
  if (wanted.prefers_writers && !wanted.shared) note({});
}

// The thread's hold on this lock. One on an earlier lock at the same address, which died locked, is dropped.
Hold* own_hold(CheckRecording& recording, Thread& thread, const Attempt& attempt) {
  Hold* hold = Holds(thread).find(attempt.lock);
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

// Holds that did not fit in the list. Their unlocks must not pass for another thread's.
LOCK2_PRELOADED_TLS std::uint64_t unlisted_holds = 0;

void before_lock(CheckRecording& recording, Thread& thread, const Attempt& attempt, Origin origin) {
  // A call that can give up completes no deadlock.
  if (attempt.blocking != Blocking::kForever) return;
  const Hold* own = own_hold(recording, thread, attempt);
  const bool reads_again = own != nullptr && own->acquisition.shared && attempt.access == Access::kRead;
  const bool has_it_alone = own != nullptr && !own->acquisition.shared;
  if ((reads_again && attempt.nests_reads) || (has_it_alone && attempt.checks_owner)) return;  // It returns at once.

  set_waiting(thread, false);
  announced = attempt.lock;
  describe(recording, attempt, origin, thread.wanted);
  if (is_ownerless(recording, thread.wanted)) return;
  if (own == nullptr) {
    if (!Holds(thread).empty() || thread.wanted.prefers_writers) note_orderings(recording, thread);
  } else if (reads_again) {
    const std::uint64_t subject = mix(mix(0, stacks_of(own->acquisition, thread.wanted)), thread.wanted.lock.bits);
    send_once(recording, thread, Message::kNestedRead, own->acquisition, subject);
  }
  set_waiting(thread, true);
}

void after_lock(CheckRecording& recording, Thread& thread, const Attempt& attempt, bool acquired) {
  set_waiting(thread, false);
  const bool is_described = std::exchange(announced, nullptr) == attempt.lock;
  if (!acquired) return;
  Hold* own = own_hold(recording, thread, attempt);
  if (own != nullptr) {
    ++own->depth;
    return;
  }
  Acquisition unannounced;
  if (!is_described) describe(recording, attempt, Origin::here(), unannounced);
  const Acquisition& acquisition = is_described ? thread.wanted : unannounced;
  if (is_ownerless(recording, acquisition) || Holds(thread).add(attempt.lock, acquisition)) return;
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
void note_fiber(CheckRecording& recording, Thread& thread, const Attempt& attempt) {
  Acquisition held{};
  describe(recording, attempt, Origin::here(), held);
  send_once(recording, thread, Message::kTakenByFiber, held, mix(0, held.stack));
}

template <auto handle, class... Arguments>
void dispatch(const Arguments&... arguments) {
  auto* recording = Session::get<CheckRecording>();
  if (recording == nullptr) return;
  if (Thread* thread = this_thread(*recording)) handle(*recording, *thread, arguments...);
}

// Connects before the program can change its user or shut itself in.
LOCK2_AFTER_THE_PRELOAD void connect_at_load() { Session::get<CheckRecording>(); }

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

void before_lock(const Attempt& attempt) { dispatch<record::before_lock>(attempt, record::Origin::here()); }

void after_lock(const Attempt& attempt, bool acquired) { dispatch<record::after_lock>(attempt, acquired); }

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
  if (event == LOCK2_CHECKED_NEW) return lock2::preload::observer::on_init(lock);
  if (event == LOCK2_CHECKED_ASKS) return dispatch<before_lock>(attempt, Origin::here());
  if (event == LOCK2_CHECKED_RELEASES) return dispatch<before_unlock>(lock);
  if (event == LOCK2_CHECKED_GOT && (how & LOCK2_HOW_FIBER) != 0) return dispatch<note_fiber>(attempt);
  dispatch<after_lock>(attempt, event == LOCK2_CHECKED_GOT);
}
