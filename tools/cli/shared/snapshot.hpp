// What the threads of a process are waiting for at this moment, and who is in their way.
#pragma once

#include "tools/cli/shared/symbols.hpp"
#include "tools/record/check_layout.hpp"
#include "tools/record/profile_layout.hpp"

namespace lock2::cli {

struct Holder {
  pid_t thread;
  record::Id took_at = 0;  // The stack, if it is known.
  bool has_ended = false;  // Then `thread` is the id that it had in its own pid namespace.

  auto operator<=>(const Holder&) const = default;
};

struct Wait {
  // kOther is a sleep, a read, a semaphore and the like, which the stack tells best. kUnclear is a lock or a
  // condition, in a stripped preload that records nothing.
  enum Kind : std::uint8_t { kRunning, kLock, kLoaderLock, kThread, kCondition, kUnclear, kOther };

  Kind kind = kRunning;
  std::uint64_t lock = 0;            // The bits of its place, if that is known.
  std::vector<Holder> holders = {};  // For kThread, that thread.
  bool is_forever = false;           // It is known to have no deadline.

  [[nodiscard]] bool is_for_a_lock() const { return kind == kLock || kind == kLoaderLock; }
  auto operator<=>(const Wait&) const = default;
};

// Whether a thread may be part of a hang.
enum class Standstill : std::uint8_t {
  kNone,
  kAsleep,     // On a futex, or on its way to one.
  kStuckAwake  // In a wait that only its process can end, but spinning, or in the handler of last_look.cpp.
};

struct ThreadState {
  std::string name;
  Wait wait;
  record::Id stack = 0;
  Standstill standstill = Standstill::kNone;
};

struct Snapshot {
  pid_t pid = 0;
  std::string name;
  std::map<pid_t, ThreadState> threads;
  int error = 0;  // Why its threads could not be inspected.

  // Threads that each wait for the next, or nothing. It is a deadlock if it is still there later, with no deadline.
  [[nodiscard]] std::vector<pid_t> ring() const;
};

// What the process has recorded about its waits. With neither, there is only what the kernel and its locks tell.
struct Evidence {
  const record::CheckRecording* check = nullptr;
  const record::ProfileRecording* profile = nullptr;
};

// `symbols` are those of `tables`, which are the check's if there is one.
Snapshot take_snapshot(pid_t process, Evidence evidence, record::Common& tables, Symbols& symbols);

// Leaves out the innermost calls that are in libc or a preload. `with_call` keeps the function of libc's that the
// program called.
record::Id add_stack_from_program(std::span<const record::Place> calls, bool with_call, record::Common& tables,
                                  Symbols& symbols);

}  // namespace lock2::cli
