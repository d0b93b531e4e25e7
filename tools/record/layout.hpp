// The memory that the recorded processes share with the lock2 command. It has a fixed size, starts as zeros, and is
// up to date at every instant, so a process may end in any way. Its tables take no lock, and their entries never move.
//
// A faulty program can write all over it, so the command checks every index that it reads here.
#pragma once

#include <sys/stat.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>

namespace lock2::record {

// Names a file with the contents below.
inline constexpr const char* kPathVariable = "LOCK2_RECORDING";

using Nanos = std::int64_t;  // On CLOCK_MONOTONIC.
using Id = std::uint32_t;    // Of a table's entry. 0 is none.

inline constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  const std::uint64_t product = (hash ^ value) * kGoldenRatio;
  return (product ^ product >> 32) + kGoldenRatio;
}

// Entries found by a hash of their contents. Equal hashes count as equal contents.
template <class Entry, unsigned bits>
class Table {
 public:
  static constexpr Id kCapacity = Id{1} << bits;

  // Returns 0 if the entry is missing and there is no room, or `may_add` is false. Any number of callers may run
  // `fill` at once: none waits for another, which could be stopped or dead.
  template <class Fill>
  Id intern(std::uint64_t hash, Fill fill, bool may_add = true) {
    constexpr Id kProbes = 32;
    const std::uint64_t key = (hash & ~kFilled) | kClaimed;
    for (Id probe = 0; probe < kProbes; ++probe) {
      const Id index = static_cast<Id>((hash >> (64 - bits)) + probe) % kCapacity;
      std::uint64_t seen = keys_[index].load(std::memory_order_acquire);
      if (seen == (key | kFilled)) return index + 1;
      if (seen == 0 && !may_add) break;
      if (seen == 0 && keys_[index].compare_exchange_strong(seen, key)) {
        size_.fetch_add(1, std::memory_order_relaxed);
      } else if ((seen & ~kFilled) != key) {
        continue;
      }
      fill(entries_[index]);
      keys_[index].store(key | kFilled, std::memory_order_release);
      return index + 1;
    }
    return 0;
  }

  // `id` is from intern.
  Entry& operator[](Id id) { return entries_[id - 1]; }

  // Null if `id` names no entry.
  [[nodiscard]] const Entry* find(Id id) const {
    const bool filled = id - 1 < kCapacity && (keys_[id - 1].load(std::memory_order_acquire) & kFilled) != 0;
    return filled ? &entries_[id - 1] : nullptr;
  }

  [[nodiscard]] Id size() const { return size_.load(std::memory_order_relaxed); }

 private:
  static constexpr std::uint64_t kFilled = 1;
  static constexpr std::uint64_t kClaimed = 2;

  std::atomic<Id> size_;
  std::array<std::atomic<std::uint64_t>, kCapacity> keys_;
  std::array<Entry, kCapacity> entries_;
};

// An executable or a shared library.
struct Module {
  std::array<char, 1024> path;
  std::int64_t modified;  // Shows whether the file is still the one that was loaded.
};

inline std::int64_t modification_time(const struct stat& status) {
  return status.st_mtim.tv_sec * std::int64_t{1'000'000'000} + status.st_mtim.tv_nsec;
}

// An address as it stands in a module's file, which is the same in every process. With no module, it is the address
// in memory.
struct Place {
  std::uint64_t bits;

  static constexpr unsigned kAddressBits = 48;
  static constexpr std::uint64_t kAddressMask = (std::uint64_t{1} << kAddressBits) - 1;

  static Place in(Id module, std::uint64_t address) {
    return {std::uint64_t{module} << kAddressBits | (address & kAddressMask)};
  }
  [[nodiscard]] Id module() const { return static_cast<Id>(bits >> kAddressBits); }
  [[nodiscard]] std::uint64_t address() const { return bits & kAddressMask; }
};

inline constexpr std::uint32_t kMaxFrames = 63;

struct Stack {
  std::uint32_t depth;
  std::array<Place, kMaxFrames> calls;  // Innermost first. Each is inside its call instruction.
};

// One process between execs. The pid alone would not tell those apart, and can be reused.
struct alignas(8) Process {
  std::uint32_t serial;
  std::int32_t pid;

  bool operator==(const Process&) const = default;
};

// What both kinds of recording start with.
struct Common {
  std::uint64_t magic;
  std::atomic<std::uint32_t> processes;
  std::atomic<std::uint64_t> lost_stacks;
  Table<Module, 12> modules;
  Table<Stack, 17> stacks;
};

// lock2 profile

enum class Role : std::uint8_t { kWaiter, kHolder };

// The waiting that one stack did, or caused, at one lock.
struct alignas(64) Row {
  Place lock;             // 0 for all the heap locks that came after the table was half full.
  std::uint32_t process;  // The serial, or 0 for a global.
  Id stack;
  Role role;
  std::atomic<std::uint64_t> count;
  std::atomic<Nanos> total;
  std::atomic<Nanos> longest;
};

// A wait in progress.
struct alignas(64) OpenWait {
  std::atomic<Id> row;  // 0 while the slot is free.
  std::uint32_t weight;
  std::int32_t pid;
  std::atomic<Nanos> start;  // 0 until the rest is written.
};

struct ProfileRecording {
  static constexpr std::uint64_t kMagic = 0x6c32'7072'6f66'0001;

  Common common;
  std::atomic<std::uint64_t> lost_waits;
  std::atomic<bool> sampled;
  std::array<OpenWait, 4096> open_waits;
  Table<Row, 16> rows;
};

// lock2 check

struct Acquisition {
  Place lock;
  std::uint32_t generation;  // Tells apart the locks that have lived at one address.
  Id stack;
  bool is_rwlock;
  bool shared;
  bool yields_to_writers;  // A read that waits for waiting writers too.

  // Unique within a process.
  [[nodiscard]] std::uint64_t identity() const { return mix(mix(0, lock.bits), generation); }
};

struct alignas(8) ThreadId {
  std::int32_t pid;
  std::int32_t tid;

  [[nodiscard]] bool is_alive() const { return tgkill(pid, tid, 0) == 0 || errno != ESRCH; }
};

// A thread was ready to wait for one lock while it held another.
struct Ordering {
  Process process;
  std::int32_t thread;
  Acquisition held;
  Acquisition wanted;
};

struct Hold {
  std::atomic<const void*> lock;  // Null for a gap in the list.
  std::uint32_t depth;
  Acquisition acquisition;
};

inline constexpr std::uint32_t kMaxHolds = 64;

// A hold is listed only while the thread really has it. So threads that wait for each other here, and stay so, are
// deadlocked.
struct alignas(128) Thread {
  std::atomic<ThreadId> owner;  // The record is reused once that thread is gone.
  Process process;
  std::atomic<std::uint64_t> wait;  // Odd while it is in a lock call with no deadline, and never the same again.
  Acquisition wanted;
  std::atomic<std::uint32_t> hold_count;  // Gaps included.
  std::array<Hold, kMaxHolds> holds;
};

// Carries new orderings to the command. Each slot stands alone, so a sender that dies holds up nobody.
struct Mailbox {
  static constexpr std::uint32_t kSlots = 1U << 15;
  enum State : std::uint8_t { kEmpty, kFilling, kFull };

  std::atomic<std::uint32_t> next;
  std::array<std::atomic<State>, kSlots> states;
  std::array<Ordering, kSlots> slots;
};

struct CheckRecording {
  static constexpr std::uint64_t kMagic = 0x6c32'6368'6563'0001;
  static constexpr std::uint32_t kThreads = 8192;

  Common common;
  std::atomic<std::uint32_t> epoch;  // Changes when the command forgets the orderings, to have them sent again.
  std::atomic<bool> closed;          // Nobody empties the mailbox any more.
  std::int32_t reader;               // The command's pid.
  alignas(64) std::atomic<std::uint64_t> lost_holds;
  std::atomic<std::uint64_t> lost_threads;
  std::atomic<std::uint64_t> ownerless_locks;
  std::atomic<std::uint64_t> thread_claims;  // Records past this many are unused.
  Mailbox mailbox;
  std::array<Thread, kThreads> threads;

  [[nodiscard]] std::uint32_t threads_in_use() const {
    const std::uint64_t claims = thread_claims.load();
    return claims < kThreads ? static_cast<std::uint32_t>(claims) : kThreads;
  }
};

}  // namespace lock2::record
