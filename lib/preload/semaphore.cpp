// sem_wait and its timed forms spin before they sleep. The semaphore and every step on it stay glibc's, so it can be
// shared with any process.
#include "lib/deadline.hpp"
#include "lib/events.hpp"
#include "lib/policy/spin.hpp"
#include "lib/preload/libc.hpp"
#include "platform/posix/posix.hpp"

namespace lock2::preload {
namespace {

using internal::Deadline;

// glibc's call only reads a semaphore that has no permit, so it is fit for polling.
bool try_wait(sem_t* semaphore) {
  const platform::KeepErrno keep_errno;
  return libc.sem_trywait(semaphore) == 0;
}

// `glibc_wait` is the call that the program made. It does the sleeping, and reports every error.
template <class Call>
int wait(sem_t* semaphore, const Deadline& deadline, Call glibc_wait) {
  if (!(is_running() || start()) || !deadline.is_valid()) return glibc_wait();
  pthread_testcancel();
  if (try_wait(semaphore)) return 0;
  if (deadline.has_passed()) return glibc_wait();
  const internal::WaitEvent event(semaphore, internal::WaitKind::kSemaphore);
  const int result = internal::spin_for_event([=] { return try_wait(semaphore); }) ? 0 : glibc_wait();
  event.end(result == 0);
  return result;
}

}  // namespace
}  // namespace lock2::preload

using namespace lock2::preload;

LOCK2_EXPORT int sem_wait(sem_t* sem) {
  return wait(sem, {}, [=] { return libc.sem_wait(sem); });
}

LOCK2_EXPORT int sem_timedwait(sem_t* sem, const timespec* abstime) {
  return wait(sem, {CLOCK_REALTIME, abstime}, [=] { return libc.sem_timedwait(sem, abstime); });
}

LOCK2_EXPORT int sem_clockwait(sem_t* sem, clockid_t clock, const timespec* abstime) {
  return wait(sem, {clock, abstime}, [=] { return libc.sem_clockwait(sem, clock, abstime); });
}
