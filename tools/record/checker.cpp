// lock2 check, inside the program. It only records: each thread's holds and wait, and each ordering of two locks the
// first time that it occurs. The command looks for the cycles, so nothing here locks or allocates.
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <utility>

#include "lib/preload/observer.hpp"
#include "lib/thread_slot.hpp"
#include "platform/posix/posix.hpp"
#include "tools/record/cache.hpp"
#include "tools/record/places.hpp"
#include "tools/record/session.hpp"
#include "tools/record/threads.hpp"

namespace lock2::record {
namespace {

using preload::Access;
using preload::Attempt;
using preload::Blocking;

// Every acquisition pays for these, since any lock may turn out to be the first of a pair.
constexpr std::uint32_t kFrames = 16;

constinit Cache<16, 1> sent_orderings;

// Mutexes that one thread has locked and another unlocked. They serve as semaphores, and nobody holds them.
constinit Cache<10, 1> ownerless;

constinit std::atomic<std::uint32_t> last_generation{0};

// For glibc's kinds, which have no spare word, but cannot be made without a call to init.
constexpr unsigned kInitCountBits = 14;
constinit std::array<std::atomic<std::uint32_t>, std::size_t{1} << kInitCountBits> init_counts{};

// The attempt that `Thread::wanted` describes. A signal handler's replaces it.
LOCK2_PRELOADED_TLS const Attempt* announced = nullptr;

std::atomic<std::uint32_t>& init_count(const void* lock) {
  return init_counts[internal::spread<kInitCountBits>(reinterpret_cast<std::uintptr_t>(lock))];
}

// std::mutex calls neither init nor destroy. All that shows a new lock at an old address is its zeroed spare word.
std::uint32_t generation_of(const Attempt& attempt) {
  if (attempt.spare == nullptr) return init_count(attempt.lock).load(std::memory_order_relaxed);
  const std::atomic_ref spare(*attempt.spare);
  std::uint32_t generation = spare.load(std::memory_order_relaxed);
  if (generation != 0) return generation;
  const std::uint32_t fresh = last_generation.fetch_add(2, std::memory_order_relaxed) + 1;
  return spare.compare_exchange_strong(generation, fresh, std::memory_order_relaxed) ? fresh : generation;
}

Acquisition describe(CheckRecording& recording, const Attempt& attempt, Origin origin) {
  const bool shared = attempt.access == Access::kRead;
  return {
      .lock = place_of(recording.common, attempt.lock),
      .generation = generation_of(attempt),
      .stack = current_stack(recording.common, origin, kFrames),
      .is_rwlock = attempt.access != Access::kMutex,
      .shared = shared,
      .yields_to_writers = shared && static_cast<const pthread_rwlock_t*>(attempt.lock)->__data.__flags ==
                                         PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP,
  };
}

bool is_ownerless(const CheckRecording& recording, const Acquisition& acquisition) {
  return recording.ownerless_locks.load(std::memory_order_relaxed) != 0 && ownerless.find(acquisition.identity()) != 0;
}

// Waits while the mailbox is full, so that no ordering is lost.
[[gnu::noinline]] void send(CheckRecording& recording, const Ordering& ordering) {
  const platform::KeepErrno keep_errno;
  Mailbox& mailbox = recording.mailbox;
  while (!recording.closed.load(std::memory_order_relaxed)) {
    const std::uint32_t index = mailbox.next.fetch_add(1, std::memory_order_relaxed) % Mailbox::kSlots;
    Mailbox::State empty = Mailbox::kEmpty;
    if (mailbox.states[index].compare_exchange_strong(empty, Mailbox::kFilling, std::memory_order_acquire)) {
      mailbox.slots[index] = ordering;
      mailbox.states[index].store(Mailbox::kFull, std::memory_order_release);
      return;
    }
    if (!ThreadId{recording.reader, recording.reader}.is_alive()) return;
    const timespec pause = platform::to_timespec(platform::kMillisecond);
    syscall(SYS_nanosleep, &pause, nullptr);  // libc's is a cancellation point.
  }
}

void note_orderings(CheckRecording& recording, Thread& thread) {
  const Acquisition& wanted = thread.wanted;
  for (const Hold& hold : Holds(thread)) {
    if (hold.lock.load(std::memory_order_relaxed) == nullptr) continue;
    const Acquisition& held = hold.acquisition;
    const std::uint64_t scope = mix(thread.process.serial, std::uint64_t{recording.epoch.load()} << 32);
    const std::uint64_t hash = mix(mix(scope, held.identity() + held.shared), wanted.identity() + wanted.shared);
    if (sent_orderings.find(hash) != 0) continue;
    send(recording, {thread.process, thread.owner.load().tid, held, wanted});
    sent_orderings.add(hash, 1);
  }
}

// The thread's hold on this lock. One on an earlier lock at the same address, which died locked, is dropped.
Hold* own_hold(Thread& thread, const Attempt& attempt) {
  Hold* hold = Holds(thread).find(attempt.lock);
  if (hold == nullptr || hold->acquisition.generation == generation_of(attempt)) return hold;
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
    const std::uint64_t identity = hold->acquisition.identity();
    const void* expected = lock;
    if (!hold->lock.compare_exchange_strong(expected, nullptr) || ownerless.find(identity) != 0) continue;
    ownerless.add(identity, 1);
    recording.ownerless_locks.fetch_add(1);
  }
}

// Holds that did not fit in the list. Their unlocks must not pass for another thread's.
LOCK2_PRELOADED_TLS std::uint64_t unlisted_holds = 0;

void before_lock(CheckRecording& recording, Thread& thread, const Attempt& attempt, Origin origin) {
  // A call that can give up completes no deadlock.
  if (attempt.blocking != Blocking::kForever) return;
  const Hold* own = own_hold(thread, attempt);
  const bool holds_write_lock = own != nullptr && own->acquisition.is_rwlock && !own->acquisition.shared;
  if (own != nullptr && (attempt.checks_owner || holds_write_lock)) return;  // It returns at once.

  set_waiting(thread, false);
  announced = &attempt;
  thread.wanted = describe(recording, attempt, origin);
  if (is_ownerless(recording, thread.wanted)) return;
  if (own == nullptr) note_orderings(recording, thread);
  set_waiting(thread, true);
}

void after_lock(CheckRecording& recording, Thread& thread, const Attempt& attempt, bool acquired) {
  set_waiting(thread, false);
  const bool is_described = std::exchange(announced, nullptr) == &attempt;
  if (!acquired) return;
  Hold* own = own_hold(thread, attempt);
  if (own != nullptr) {
    ++own->depth;
    return;
  }
  const Acquisition acquisition = is_described ? thread.wanted : describe(recording, attempt, Origin::here());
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

template <auto handle, class... Arguments>
void dispatch(const Arguments&... arguments) {
  auto* recording = Session::get<CheckRecording>();
  if (recording == nullptr) return;
  if (Thread* thread = this_thread(*recording)) handle(*recording, *thread, arguments...);
}

// Connects before the program can change its user or shut itself in.
[[gnu::constructor]] void connect_at_load() { Session::get<CheckRecording>(); }

}  // namespace
}  // namespace lock2::record

namespace lock2::preload::observer {

using record::dispatch;

void before_lock(const Attempt& attempt) { dispatch<record::before_lock>(attempt, record::Origin::here()); }

void after_lock(const Attempt& attempt, bool acquired) { dispatch<record::after_lock>(attempt, acquired); }

void before_unlock(const void* lock) { dispatch<record::before_unlock>(lock); }

void on_init(const void* lock) {
  record::init_count(lock).fetch_add(1, std::memory_order_relaxed);
  dispatch<record::forget>(lock);
}

void on_destroy(const void* lock) { dispatch<record::forget>(lock); }

}  // namespace lock2::preload::observer
