// Parking on a Linux futex.
#include <sys/syscall.h>
#include <unistd.h>

#include "platform/park/wakeup_count.hpp"
#include "platform/posix/posix.hpp"

namespace lock2::platform {
namespace {

// From the kernel's ABI, as musl comes without <linux/futex.h>. All are private to the process.
constexpr int kFutexWaitRelative = 128;
constexpr int kFutexWake = 128 | 1;
constexpr int kFutexWaitAbsolute = 128 | 9;
constexpr int kFutexRealtime = 256;
constexpr std::uint32_t kFutexAnyWaker = ~0U;

}  // namespace

void semacreate(Sema& sema) { new (sema.storage) WakeupCount(0); }

void semadestroy(Sema& /*sema*/) {}

bool semasleep(Sema& sema, std::uint32_t taken, Timeout timeout) {
  const KeepErrno keep_errno;
  WakeupCount& word = wakeup_count(sema);
  const bool relative = timeout.kind == Timeout::Kind::kRelative;
  const int operation = (relative ? kFutexWaitRelative : kFutexWaitAbsolute) |
                        (timeout.kind == Timeout::Kind::kRealtime ? kFutexRealtime : 0);
  const timespec time = to_timespec(timeout.nanos);
  const timespec* limit = timeout.kind == Timeout::Kind::kNever ? nullptr : &time;
  while (word.load(std::memory_order_acquire) == taken) {
    if (syscall(SYS_futex, &word, operation, taken, limit, nullptr, kFutexAnyWaker) == 0) continue;
    // Starting a relative timeout again after every signal might never end.
    if (errno == ETIMEDOUT || (relative && errno == EINTR)) return false;
  }
  return true;
}

void semawakeup(Sema& sema) {
  const KeepErrno keep_errno;
  WakeupCount* word = &wakeup_count(sema);
  word->fetch_add(1, std::memory_order_release);
  // The word may be gone by now. The kernel uses only its address, and every futex user allows for stray wake-ups.
  syscall(SYS_futex, word, kFutexWake, 1, nullptr, nullptr, 0);
}

}  // namespace lock2::platform
