// The recording of lock2 check. See layout.hpp.
#pragma once

#include "tools/record/layout.hpp"
#include "tools/record/mode.hpp"

namespace lock2::record {

struct Acquisition {
  Place lock;
  std::uint32_t generation;  // Tells apart the locks that have lived at one address.
  Id stack;
  bool is_rwlock;
  Mode mode;
  bool prefers_writers;  // A rwlock whose readers wait for waiting writers too.
  bool is_process_shared = false;

  // Whether new readers have to wait while this is asked for.
  [[nodiscard]] bool keeps_readers_out() const { return prefers_writers && once_granted(mode) == Mode::kExclusive; }

  // Unique within a process.
  [[nodiscard]] std::uint64_t identity() const { return mix(mix(0, lock.bits), generation); }
};

// A lock that was held during an ordering. Two orderings cannot overlap if their gates exclude each other.
struct Gate {
  std::uint64_t bits;  // 0 is none.

  static constexpr unsigned kModeBits = 3;

  static Gate of(const Acquisition& hold) { return {hold.identity() << kModeBits | static_cast<unsigned>(hold.mode)}; }

  [[nodiscard]] std::uint64_t lock() const { return bits >> kModeBits; }
  [[nodiscard]] Mode mode() const { return static_cast<Mode>(bits % (1U << kModeBits)); }
  [[nodiscard]] bool excludes(Gate other) const {
    return bits != 0 && lock() == other.lock() && waits_for(mode(), other.mode());
  }
  bool operator==(const Gate&) const = default;
};

// The thread's outermost holds. Leaving one out can cause a needless report, but never hides an inversion.
using Gates = std::array<Gate, 8>;

// A thread was ready to wait for one lock while it held another. With no `held.lock`, it is a writer that holds up a
// rwlock's new readers just by waiting.
struct Ordering {
  Process process;
  std::int32_t thread;
  Acquisition held;
  Acquisition wanted;
  Gates gates;
};

struct Message {
  // The last two use only `held`.
  enum Kind : std::uint8_t { kOrdering, kNestedRead, kHandedOver, kTakenByFiber };

  Kind kind;
  Ordering ordering;
};

struct Hold {
  std::atomic<const void*> lock;  // Null for a gap in the list.
  std::uint32_t depth;
  Acquisition acquisition;
};

inline constexpr std::uint32_t kMaxHolds = 64;

// What a thread was doing when the signal handler of last_look.cpp interrupted it.
struct Interruption {
  enum State : std::uint8_t { kNone, kRunning, kInSystemCall };

  std::atomic<State> state;
  long number;  // Of the system call. Negative if it is not known.
  std::array<std::uint64_t, 6> arguments;
};

// A hold is listed only while the thread really has it. So if these records show the same ring of waits for a while,
// it is a deadlock.
struct alignas(128) Thread {
  std::atomic<ThreadId> owner;  // The record is reused once that thread is gone.
  Process process;
  std::atomic<std::uint64_t> wait;  // Only grows. Odd during a lock call with no deadline.
  Acquisition wanted;
  std::atomic<std::uint32_t> hold_count;  // Gaps included.
  std::array<Hold, kMaxHolds> holds;
  Interruption interruption;

  // For the command. It clamps the count, which a faulty program may have overwritten.
  template <class Visit>
  void for_each_hold(Visit visit) const {
    for (std::uint32_t index = 0; index < std::min(hold_count.load(), kMaxHolds); ++index) {
      if (holds[index].lock != nullptr) visit(holds[index].acquisition);
    }
  }
};

// Carries messages to the command. Each slot stands alone, so a sender that dies holds up nobody.
struct Mailbox {
  static constexpr std::uint32_t kSlots = 1U << 15;
  enum State : std::uint8_t { kEmpty, kFilling, kFull };

  std::atomic<std::uint32_t> next;
  std::array<std::atomic<State>, kSlots> states;
  std::array<Message, kSlots> slots;
};

struct CheckRecording {
  static constexpr std::uint64_t kMagic = 0x6c32'6368'6563'0005;
  static constexpr std::uint32_t kThreads = 32768;

  Common common;
  std::atomic<std::uint32_t> epoch;  // Changes when the command forgets the orderings, to have them sent again.
  bool by_stack;                     // The same ordering from another stack is to be sent too.
  alignas(64) std::atomic<std::uint64_t> lost_holds;
  std::atomic<std::uint64_t> lost_threads;
  std::atomic<std::uint64_t> lost_messages;
  std::atomic<std::uint64_t> lost_generations;
  std::atomic<bool> has_ownerless_locks;
  std::atomic<std::uint64_t> thread_claims;  // Records past this many are unused.
  std::atomic<std::uint64_t> stays_asked;    // See last_look.cpp.
  std::atomic<std::uint64_t> stays_ended;
  std::array<std::atomic<bool>, decltype(Common::modules)::kCapacity> hides_locks;  // See linked_modules.cpp.
  Mailbox mailbox;
  std::array<Thread, kThreads> threads;

  [[nodiscard]] std::uint32_t threads_in_use() const {
    const std::uint64_t claims = thread_claims.load();
    return claims < kThreads ? static_cast<std::uint32_t>(claims) : kThreads;
  }
};

}  // namespace lock2::record
