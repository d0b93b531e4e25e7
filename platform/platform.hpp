// All that the algorithms need from an OS and a CPU. A port defines these functions and nothing else.
// None of them may allocate, throw or change errno, and all must work before main.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lock2::platform {

using Nanos = std::int64_t;
inline constexpr Nanos kMicrosecond = 1'000;
inline constexpr Nanos kMillisecond = 1'000'000;
inline constexpr Nanos kSecond = 1'000'000'000;

// When a sleep ends.
struct Timeout {
  enum class Kind : std::uint8_t {
    kRealtime,   // At `nanos` on the wall clock.
    kMonotonic,  // At `nanos` on the monotonic clock.
    kRelative,   // After `nanos`. It reads no clock, which a sandbox might forbid.
    kNever,
  };
  Kind kind = Kind::kNever;
  Nanos nanos = 0;  // Never negative.
};

// Parking: platform/park/. A Sema serves one wait of one thread, and has at most one wake-up outstanding.

// Wake-ups that a back end has put off, to deliver them in one system call. Whoever passes one in calls `flush` soon
// after, if it is set.
struct WakeBatch {
  void (*flush)(WakeBatch&) = nullptr;
  void* address = nullptr;
  std::uint32_t bits = 0;
};

struct Sema {
  alignas(16) unsigned char storage[128];

  // Hints, which a back end may ignore.
  const void* crowd = nullptr;  // For semacreate: the same for sleepers that may be woken together.
  WakeBatch* batch = nullptr;   // For semawakeup.
};

void semacreate(Sema& sema);
void semadestroy(Sema& sema);

// Consumes a wake-up and returns true, or returns false at the timeout (a relative one may end early). It is not a
// cancellation point. `taken` counts the earlier calls that returned true: a back end that compares it with its own
// count of wake-ups consumes nothing itself, so a thread may jump out of it at any instruction.
bool semasleep(Sema& sema, std::uint32_t taken, Timeout timeout);

// The sleeper may destroy `sema` the moment that it can see the wake-up, even before this returns.
void semawakeup(Sema& sema);

// The CPU: platform/cpu.cpp.

// Delays for `pauses` of the CPU's spin-wait instruction.
void procyield(std::uint32_t pauses);

// A cheap clock for timing spins, with no system call. It may be off by half, and differ a little between CPUs.
Nanos spin_clock();

// The OS: platform/posix/.

// `clock` is kRealtime or kMonotonic.
Nanos now(Timeout::Kind clock);

void osyield();

// How many CPUs the process, not the calling thread, may run on.
unsigned usable_cpus();

// See lock2_thread_self.
std::uintptr_t thread_self();

// Between 1 and kMaxEpoch, equal in every copy of the library, and different in a forked child.
inline constexpr std::uint32_t kMaxEpoch = (1U << 22) - 1;
std::uint32_t fork_epoch();

// Zeroed memory, aligned to a page, that outlives this copy of the library. Null if there is none.
void* map_forever(std::size_t bytes);

// Whether process_barrier works. The first call in a process may be slow.
bool has_process_barrier();

// Makes every other running thread of the process pass a full memory barrier. Returns false if it could not.
bool process_barrier();

// The value of an environment variable, or null.
const char* environment(const char* name);

// Writes "lock2: MESSAGE" as one line on standard error.
void report(const char* message);

// While pushed, a hook runs if its thread is cancelled or longjmps past it. Hooks nest. A platform with neither
// does nothing.
struct AbandonHook {
  void* storage[4];
};
void push_abandon_hook(AbandonHook& hook, void (*function)(void*), void* argument);
void pop_abandon_hook(AbandonHook& hook);

// Holds off asynchronous cancellation until the result is passed to resume_cancellation.
int defer_cancellation();
void resume_cancellation(int previous);

}  // namespace lock2::platform
