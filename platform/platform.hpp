// All that the algorithms need from an OS and a CPU. A port defines the functions for parking and the OS.
// None of them may call malloc, throw or change errno, and all must work before main.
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

// Parking: platform/park/.

// The back end. Copies of the library can share a lock only if theirs is the same.
enum class Parker : std::uint8_t { kFutex = 1, kSemaphore, kPthread, kWindows, kCustom };
Parker parker();

enum class Sleep : std::uint8_t { kWoken, kChanged, kTimedOut, kInterrupted };

// With kFutex, threads sleep in the kernel's queue for an address. Other back ends include park/no_futex.hpp.
// futexsleep returns kChanged if `word` does not hold `value` or is unmapped. futexwakeup never
// reads `word`, and returns how many it woke. Neither is a cancellation point.
Sleep futexsleep(const std::uint32_t* word, std::uint32_t value, Timeout timeout);
unsigned futexwakeup(const void* word, unsigned count);

// If `from` holds `value`, wakes `wake` of its sleepers, moves the rest to the end of `to`'s queue and returns true.
// Otherwise it does nothing and returns false. It never reads `to`.
bool futexrequeue(const std::uint32_t* from, std::uint32_t value, unsigned wake, const void* to);

// With the other back ends, each thread sleeps on a semaphore. A Sema is reused for many waits.
struct Sema {
  alignas(16) unsigned char storage[128];
};

void semacreate(Sema& sema);
void semadestroy(Sema& sema);

// Waits for a semawakeup, consumes one or all of those that are pending, and returns true. It may also return true
// after a signal. Returns false at the timeout. It is not a cancellation point.
bool semasleep(Sema& sema, Timeout timeout);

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

// See lock2_thread_self.
std::uintptr_t thread_self();

// A number for this process, from 1 to kMaxEpoch. It is equal in every copy of the library, and differs in a forked
// child, which uses it to ignore the records of its parent's waiters.
inline constexpr std::uint32_t kMaxEpoch = (1U << 22) - 1;
std::uint32_t fork_epoch();

// Zeroed memory, aligned to a page, that outlives this copy of the library. Null if there is none.
// The library aborts as it starts unless it gets its first 8 KB.
void* map_forever(std::size_t bytes);

// Whether process_barrier works. The first call in a process may be slow.
bool has_process_barrier();

// Makes every other running thread of the process pass a full memory barrier. Returns false if it could not.
bool process_barrier();

// The value of an environment variable, or null.
const char* environment(const char* name);

// Writes "lock2: MESSAGE" as one line on standard error.
void report(const char* message);

// The other copies of the library: platform/copies.cpp.

// Returns the same zeroed memory to every copy in the process that passes the same `format`, or null if there is none.
// `bytes` is a multiple of 8.
void* share_with_copies(std::size_t bytes, std::uint32_t format);

}  // namespace lock2::platform
