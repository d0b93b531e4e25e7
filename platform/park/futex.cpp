// Parking on a Linux futex.
#include "platform/park/futex.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "platform/posix/posix.hpp"

namespace lock2::platform {
namespace {

// The kernel's time, which need not be libc's timespec.
template <class Integer>
long futex_with(long call, const void* word, int operation, std::uint32_t value, const Timeout& timeout) {
  constexpr Nanos kLastSecond = sizeof(Integer) == 4 ? INT32_MAX : INT64_MAX;
  const Integer time[] = {static_cast<Integer>(std::min(timeout.nanos / kSecond, kLastSecond)),
                          static_cast<Integer>(timeout.nanos % kSecond)};
  return syscall(call, word, operation, value, timeout.kind == Timeout::Kind::kNever ? nullptr : time, nullptr, ~0U);
}

long futex(const void* word, int operation, std::uint32_t value, const Timeout& timeout) {
#if !defined(SYS_futex_time64)
  return futex_with<std::int64_t>(SYS_futex, word, operation, value, timeout);
#elif !defined(SYS_futex)
  return futex_with<std::int64_t>(SYS_futex_time64, word, operation, value, timeout);
#else
  // A 32-bit target. Kernels before 5.1 have only the old call, so the new one is kept for times that need it.
  if (timeout.nanos / kSecond > INT32_MAX) {
    const long result = futex_with<std::int64_t>(SYS_futex_time64, word, operation, value, timeout);
    if (result != -1 || errno != ENOSYS) return result;
  }
  return futex_with<std::int32_t>(SYS_futex, word, operation, value, timeout);
#endif
}

}  // namespace

Parker parker() { return Parker::kFutex; }

Sleep futexsleep(const std::uint32_t* word, std::uint32_t value, Timeout timeout) {
  const KeepErrno keep_errno;
  return futex_wait_result(futex(word, futex_wait_operation(timeout.kind), value, timeout));
}

unsigned futexwakeup(const void* word, unsigned count) {
  const KeepErrno keep_errno;
  return static_cast<unsigned>(std::max(futex(word, kFutexWake, std::min<unsigned>(count, INT_MAX), {}), 0L));
}

bool futexrequeue(const std::uint32_t* from, std::uint32_t value, unsigned wake, const void* to) {
  const KeepErrno keep_errno;
  return syscall(kFutexCall, from, kFutexRequeue, wake, long{INT_MAX}, to, value) >= 0;
}

// No thread sleeps on a semaphore here.
void semacreate(Sema& /*sema*/) {}

void semadestroy(Sema& /*sema*/) {}

bool semasleep(Sema& /*sema*/, Timeout /*timeout*/) { return false; }

void semawakeup(Sema& /*sema*/) {}

}  // namespace lock2::platform
