// The recording of lock2 profile. See layout.hpp.
#pragma once

#include "lib/events.hpp"
#include "tools/record/layout.hpp"

namespace lock2::record {

// Waits this long are never left to sampling. They are few, and each one matters.
inline constexpr Nanos kLongWait = 100'000;

using internal::WaitKind;

// Whether a wait of this kind may be for a lock, which some thread holds. Only a futex's stack can tell for certain.
constexpr bool may_have_holder(WaitKind kind) {
  return kind == WaitKind::kLock || kind == WaitKind::kSpinLock || kind == WaitKind::kFutex;
}

enum class Role : std::uint8_t { kWaiter, kHolder };

// The waiting that one stack did, or caused, at one lock or other object.
struct alignas(64) Row {
  Place lock;             // 0 for heap objects that came after the table was too full: see find_row.
  std::uint32_t process;  // The serial, or 0 for a global.
  Id stack;
  Role role;
  WaitKind kind;  // A spin lock's holder has kLock.
  std::atomic<std::uint64_t> count;
  std::atomic<Nanos> total;
  std::atomic<Nanos> longest;
};

// A wait in progress. These are kept even while nobody records, so that a command that attaches sees who is stuck.
struct alignas(64) OpenWait {
  static constexpr std::int32_t kBeingLeft = -1;  // In `thread`, during end_waits_of_this_thread.

  std::atomic<std::uint64_t> lock;   // Its address. 0 while the slot is free.
  std::atomic<std::int32_t> thread;  // 0 until the rest is written, and again once the thread has left the wait.
  Process process;
  Nanos start;           // If nobody was recording then, it is the last recording's `since`, negated.
  std::uint32_t weight;  // 0 unless it was sampled.
  Id row;
  WaitKind kind;
  // These two stay when the wait is over.
  std::int32_t last_thread;
  Nanos end;
};

// A wait, or an unlock that ended some, for the timeline.
struct Event {
  std::atomic<Id> row;  // 0 until the rest is written.
  ThreadId thread;
  std::uint64_t lock;
  Nanos start;
  Nanos end;
};

// What is recorded for one command. It is zeroed before the next one attaches.
struct Figures {
  static constexpr std::uint64_t kEvents = 1U << 18;

  std::atomic<std::uint64_t> lost_waits;
  std::atomic<bool> sampled;
  Table<Row, 16> rows;
  alignas(64) std::atomic<std::uint64_t> event_claims;
  std::array<Event, kEvents> events;  // The second half takes only long events that may be a lock's.
};

struct ProfileRecording {
  static constexpr std::uint64_t kMagic = 0x6c32'7072'6f66'0004;

  Common common;
  alignas(64) std::atomic<Nanos> until;  // 0 while idle. Recording stops then, even if the command was killed.
  std::atomic<Nanos> since;
  std::atomic<bool> tracing;
  std::atomic<bool> has_glibc_locks;  // Some lock was set up as one of the kinds that stay glibc's.
  std::array<OpenWait, 16384> open_waits;
  Figures figures;
  std::array<std::atomic<bool>, decltype(Common::modules)::kCapacity> hides_locks;  // See examine_program.
};

}  // namespace lock2::record
