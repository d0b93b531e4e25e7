// lock2 profile stands in front of the other calls of libc in which one thread waits for another. Rust's standard
// library, Abseil, GLib and libstdc++ all make their futex calls through syscall().
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "platform/posix/posix.hpp"
#include "tools/record/launch.hpp"
#include "tools/record/next.hpp"
#include "tools/record/profiler.hpp"
#include "tools/record/session.hpp"

namespace lock2::record {
namespace {

LOCK2_NEXT(syscall, long(long, long, long, long, long, long, long))
LOCK2_NEXT(sched_yield, int())
LOCK2_NEXT(pthread_join, int(pthread_t, void**))

// `call` returns 0 if it got what it waited for.
template <class Call>
auto record_wait(std::uintptr_t address, WaitKind kind, Call call) {
  if (address == 0 || is_in_wait()) return call();
  const auto* object = reinterpret_cast<const void*>(address);
  const std::uint64_t token = begin_wait(object, kind);
  const auto result = call();
  const platform::KeepErrno keep_errno;
  end_wait(object, token, result == 0);
  return result;
}

// A yield waits for no object, so all of them go under an address that none can have.
constexpr std::uintptr_t kNoObject = 1;

}  // namespace

long pass_on_syscall(long number, long first, long second, long third, long fourth, long fifth, long sixth) {
  const auto call = [=] { return next_syscall(number, first, second, third, fourth, fifth, sixth); };
  if (number == SYS_sched_yield) return record_wait(kNoObject, WaitKind::kYield, call);
  if (number != SYS_futex) return call();
  const int command = static_cast<int>(second) & FUTEX_CMD_MASK;
  if (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) {
    // With a timeout of zero, the call only compares the word.
    const auto* timeout = reinterpret_cast<const timespec*>(fourth);
    if (timeout != nullptr && timeout->tv_sec == 0 && timeout->tv_nsec == 0) return call();
    return record_wait(static_cast<std::uintptr_t>(first), WaitKind::kFutex, call);
  }
  if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) {
    blame_release(reinterpret_cast<const void*>(first), WaitKind::kFutex);
  }
  return call();
}

}  // namespace lock2::record

using namespace lock2::record;

LOCK2_RECORDER_EXPORT int sched_yield() noexcept {
  return record_wait(kNoObject, WaitKind::kYield, [] { return next_sched_yield(); });
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
LOCK2_RECORDER_EXPORT int pthread_join(pthread_t thread, void** result) {
  return record_wait(thread, WaitKind::kJoin, [=] { return next_pthread_join(thread, result); });
}
