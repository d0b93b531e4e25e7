// Parking on a Linux futex.
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <new>

#include "platform/posix/posix.hpp"

namespace lock2::platform {
namespace {

// From the kernel's ABI, as musl comes without <linux/futex.h>. All are private to the process.
constexpr int kFutexWaitRelative = 128;
constexpr int kFutexWaitAbsolute = 128 | 9;
constexpr int kFutexWake = 128 | 1;
constexpr int kFutexWakeBits = 128 | 10;
constexpr int kFutexRealtime = 256;
constexpr std::uint32_t kAllBits = ~0U;

using FutexWord = std::atomic<std::uint32_t>;

// A crowd sleeps on shared words, up to 32 on each with a bit of their own, so that one system call wakes any of them.
// Sleepers that happen to share a bit only wake each other in vain.
struct alignas(64) Bell {
  FutexWord rings;
  std::atomic<std::uint32_t> tickets;
};
constexpr std::uint32_t kBitsPerBell = 32;
constexpr std::size_t kBells = 64;

// Mapped, because a waker may ring just after the sleeper's copy of the library has been unloaded.
constinit std::atomic<Bell*> bells{nullptr};

struct Sleeper {
  FutexWord wakeups{0};
  FutexWord* futex = &wakeups;
  std::uint32_t bits = kAllBits;
};
static_assert(sizeof(Sleeper) <= sizeof(Sema::storage));

Sleeper& sleeper_of(Sema& sema) { return *std::launder(reinterpret_cast<Sleeper*>(sema.storage)); }

void join_crowd(Sleeper& sleeper, const void* crowd) {
  Bell* table = bells.load(std::memory_order_acquire);
  if (table == nullptr) {
    table = static_cast<Bell*>(map_forever(kBells * sizeof(Bell)));
    if (table == nullptr) return;
    bells.store(table, std::memory_order_release);
  }
  const std::size_t first = reinterpret_cast<std::uintptr_t>(crowd) / sizeof(void*) % (kBells - 1);
  const std::uint32_t ticket = table[first].tickets.fetch_add(1, std::memory_order_relaxed);
  sleeper.futex = &table[(first + ticket / kBitsPerBell) % kBells].rings;
  sleeper.bits = 1U << ticket % kBitsPerBell;
}

// A sleeper's own word may be gone by now. The kernel uses only its address, and futex users allow for stray wake-ups.
void futex_wake(void* address, std::uint32_t bits) {
  const KeepErrno keep_errno;
  syscall(SYS_futex, address, bits == kAllBits ? kFutexWake : kFutexWakeBits, INT32_MAX, nullptr, nullptr, bits);
}

void flush(WakeBatch& batch) {
  futex_wake(batch.address, batch.bits);
  batch = {};
}

}  // namespace

void semacreate(Sema& sema) {
  Sleeper& sleeper = *new (sema.storage) Sleeper;
  if (sema.crowd != nullptr) join_crowd(sleeper, sema.crowd);
}

void semadestroy(Sema& /*sema*/) {}

bool semasleep(Sema& sema, std::uint32_t taken, Timeout timeout) {
  const KeepErrno keep_errno;
  const Sleeper& sleeper = sleeper_of(sema);
  const bool relative = timeout.kind == Timeout::Kind::kRelative;
  const int operation = (relative ? kFutexWaitRelative : kFutexWaitAbsolute) |
                        (timeout.kind == Timeout::Kind::kRealtime ? kFutexRealtime : 0);
  const timespec time = to_timespec(timeout.nanos);
  const timespec* limit = timeout.kind == Timeout::Kind::kNever ? nullptr : &time;
  for (;;) {
    // The waker counts, then rings. So a wake-up that the second load misses changes the futex after the first.
    const std::uint32_t seen = sleeper.futex->load(std::memory_order_acquire);
    if (sleeper.wakeups.load(std::memory_order_acquire) != taken) return true;
    if (syscall(SYS_futex, sleeper.futex, operation, seen, limit, nullptr, sleeper.bits) == 0) continue;
    // Starting a relative timeout again after every signal might never end.
    if (errno == ETIMEDOUT || (relative && errno == EINTR)) return false;
  }
}

void semawakeup(Sema& sema) {
  Sleeper& sleeper = sleeper_of(sema);
  FutexWord* futex = sleeper.futex;
  const std::uint32_t bits = sleeper.bits;
  WakeBatch* batch = sema.batch;
  sleeper.wakeups.fetch_add(1, std::memory_order_release);
  if (bits != kAllBits) futex->fetch_add(1, std::memory_order_release);
  if (batch == nullptr) return futex_wake(futex, bits);
  if (batch->flush != nullptr && batch->address != futex) flush(*batch);
  *batch = {flush, futex, batch->bits | bits};
}

}  // namespace lock2::platform
