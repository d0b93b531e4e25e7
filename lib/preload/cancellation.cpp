// A futex wait that pthread_cancel can end. glibc does not export its own, and has had two kinds.
//
// Before 2.41, a thread is asynchronously cancellable for as long as it is in a blocking call, and only such a thread
// is sent a signal. We do the same.
//
// From 2.41 the thread keeps its type, and is always sent the signal. The signal's handler cancels it only inside
// glibc's own system calls. But a futex wait that has a timeout returns after any handler, so ours always has one, and
// then tests for cancellation. The signal may also come between that test and the system call. So pthread_cancel first
// sets its target's timeout to zero, in the memory that the kernel is about to read.
#include "lib/preload/cancellation.hpp"

#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/policy/tuning.hpp"
#include "lib/preload/endless_wait.hpp"
#include "lib/preload/libc.hpp"
#include "platform/park/futex.hpp"
#include "platform/posix/posix.hpp"

namespace lock2::preload {
namespace {

using internal::CondWait;
using internal::Deadline;
using internal::kSeqCst;
using platform::Sleep;
using platform::Timeout;

std::uint32_t cancellation_word() {
  const std::uintptr_t word = lock2_thread_self() + static_cast<std::uintptr_t>(cancellation_offset);
  return load<kSeqCst>(*reinterpret_cast<const std::uint32_t*>(word));
}

// A thread that is told of its cancellation by a signal must not go on before that has landed, or it could return from
// its start function and still be reported as cancelled. glibc's own cancellation points wait for it.
void await_cancellation_signal() {
  sem_t never_posted;
  sem_init(&never_posted, 0, 0);
  const timespec long_ago{};
  const platform::KeepErrno keep_errno;
  sem_timedwait(&never_posted, &long_ago);
}

Sleep sleep_asynchronously(CondWait& wait, const Deadline& deadline) {
  const std::uint32_t before = cancellation_word();
  int type = PTHREAD_CANCEL_DEFERRED;
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
  const Sleep how = wait.sleep(deadline.timeout());
  pthread_setcanceltype(type, &type);
  if (cancellation_word() != before) await_cancellation_signal();
  return how;
}

// All atomic.
struct Alarm {
  // The kernel's timespec. With no seconds, it has passed.
  std::uint64_t seconds;
  std::uint64_t nanoseconds;

  std::uint32_t is_cancelled;  // A pthread_cancel has at least begun.
};

// In static TLS, so it is at the same distance from every thread's pthread_t.
[[gnu::tls_model("initial-exec")]] constinit thread_local Alarm own_alarm{};

constexpr std::uint32_t kCancelled = 0x08;  // In glibc's word.
constexpr Timeout kEndless{Timeout::Kind::kRealtime, INT64_MAX};

void set_alarm(Timeout timeout) {
  store<kRelaxed>(own_alarm.nanoseconds, static_cast<std::uint64_t>(timeout.nanos % platform::kSecond));
  store<kSeqCst>(own_alarm.seconds, static_cast<std::uint64_t>(timeout.nanos / platform::kSecond));
}

// `timeout` is what the alarm was set to.
Sleep sleep_until_alarm(const std::uint32_t* word, std::uint32_t value, Timeout timeout) {
  const platform::KeepErrno keep_errno;
  return platform::futex_wait_result(syscall(SYS_futex, word, platform::futex_wait_operation(timeout.kind), value,
                                             &own_alarm, nullptr,
                                             timeout.nanos == INT64_MAX ? std::uint64_t{kEndlessWait} : ~0UL));
}

Sleep sleep_deferred(CondWait& wait, const Deadline& deadline) {
  Timeout timeout = deadline.is_set() ? deadline.timeout() : kEndless;
  set_alarm(timeout);
  // That may have undone the zero of a pthread_cancel that has yet to reach glibc.
  if (load<kSeqCst>(own_alarm.is_cancelled) != 0 && (cancellation_word() & kCancelled) == 0) {
    set_alarm(timeout = deadline.or_after(internal::kNap));
  }
  pthread_testcancel();
  const Sleep how = wait.sleep(timeout, sleep_until_alarm);
  // If this wait is in a signal handler, the one beneath it has to set its own alarm again.
  store<kRelaxed>(own_alarm.seconds, 0);
  return how == Sleep::kTimedOut && !deadline.has_passed() ? Sleep::kInterrupted : how;
}

}  // namespace

Sleep sleep_cancellably(CondWait& wait, const Deadline& deadline) {
  return cancels_only_in_system_calls ? sleep_deferred(wait, deadline) : sleep_asynchronously(wait, deadline);
}

}  // namespace lock2::preload

using namespace lock2::preload;

// The alarm comes first, because a detached thread's memory may be gone once it has been cancelled.
LOCK2_EXPORT int pthread_cancel(pthread_t th) {
  const Libc& glibc = started_libc();
  if (cancels_only_in_system_calls) {
    auto& target = *reinterpret_cast<Alarm*>(reinterpret_cast<std::uintptr_t>(&own_alarm) - pthread_self() + th);
    store<kSeqCst>(target.is_cancelled, 1);
    store<kSeqCst>(target.seconds, 0);
  }
  return glibc.pthread_cancel(th);
}
