// pthread_rwlock_*: glibc's preferences and errors around the rwlock.
#include "lib/rwlock/rwlock.hpp"

#include "lib/preload/observer.hpp"

namespace lock2::preload {
namespace {

using internal::Deadline;
using internal::Policy;

// glibc lets the other writer-preferring kind's readers in too, so that they can lock again.
Policy policy_of(const Rwlock& rwlock) {
  return rwlock.kind == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP ? Policy::kPreferWriters : Policy::kPreferReaders;
}

// Unlike a mutex, a rwlock refuses a bad deadline even when it is free.
int refusal(const Rwlock& rwlock, const Deadline& deadline) {
  if (!deadline.is_valid()) return EINVAL;
  return load<kRelaxed>(rwlock.writer) == thread_id() ? EDEADLK : 0;
}

int own(Rwlock& rwlock, int error) {
  if (error == 0) store<kRelaxed>(rwlock.writer, thread_id());
  return error;
}

[[gnu::noinline]] int clock_read(Rwlock& rwlock, clockid_t clock, const timespec* time) {
  const Deadline deadline(clock, time);
  const int error = refusal(rwlock, deadline);
  return error != 0 ? error : internal::read_lock(rwlock.core, policy_of(rwlock), &deadline);
}

[[gnu::noinline]] int clock_write(Rwlock& rwlock, clockid_t clock, const timespec* time) {
  const Deadline deadline(clock, time);
  const int error = refusal(rwlock, deadline);
  return error != 0 ? error : own(rwlock, internal::write_lock(rwlock.core, policy_of(rwlock), &deadline));
}

int timed_read(Rwlock& rwlock, const timespec* time) { return clock_read(rwlock, CLOCK_REALTIME, time); }

int timed_write(Rwlock& rwlock, const timespec* time) { return clock_write(rwlock, CLOCK_REALTIME, time); }

[[gnu::always_inline]] inline int read_lock(Rwlock& rwlock) {
  return internal::try_read_fast(rwlock.core) ? 0 : timed_read(rwlock, nullptr);
}

[[gnu::always_inline]] inline int write_lock(Rwlock& rwlock) {
  if (load<kRelaxed>(rwlock.writer) == thread_id()) return EDEADLK;
  return own(rwlock, internal::write_lock(rwlock.core, policy_of(rwlock), &internal::kNoDeadline));
}

// Programs poll with these, so a lock that has a writer fails them at once.
int try_read(Rwlock& rwlock) {
  return load<kRelaxed>(rwlock.writer) != 0 ? EBUSY : internal::read_lock(rwlock.core, policy_of(rwlock), nullptr);
}

int try_write(Rwlock& rwlock) {
  if (load<kRelaxed>(rwlock.writer) != 0) return EBUSY;
  return own(rwlock, internal::write_lock(rwlock.core, policy_of(rwlock), nullptr));
}

[[gnu::always_inline]] inline int unlock(Rwlock& rwlock) {
  if (load<kRelaxed>(rwlock.writer) != 0) {
    store<kRelaxed>(rwlock.writer, 0);
    internal::write_unlock(rwlock.core, policy_of(rwlock));
  } else if (!internal::try_read_unlock_fast(rwlock.core)) {
    internal::read_unlock(rwlock.core);
  }
  return 0;
}

}  // namespace
}  // namespace lock2::preload

using namespace lock2::preload;

LOCK2_EXPORT int pthread_rwlock_init(pthread_rwlock_t* rwlock, const pthread_rwlockattr_t* attr) noexcept {
  return observe_init(rwlock, started_libc().pthread_rwlock_init(rwlock, attr));
}

LOCK2_EXPORT int pthread_rwlock_destroy(pthread_rwlock_t* rwlock) noexcept {
  return observe_destroy(rwlock, started_libc().pthread_rwlock_destroy(rwlock));
}

LOCK2_EXPORT int pthread_rwlock_rdlock(pthread_rwlock_t* rwlock) noexcept {
  return route_lock<Access::kRead, Blocking::kForever, read_lock, &Libc::pthread_rwlock_rdlock>(rwlock);
}

LOCK2_EXPORT int pthread_rwlock_tryrdlock(pthread_rwlock_t* rwlock) noexcept {
  return route_lock<Access::kRead, Blocking::kNever, try_read, &Libc::pthread_rwlock_tryrdlock>(rwlock);
}

LOCK2_EXPORT int pthread_rwlock_timedrdlock(pthread_rwlock_t* rwlock, const timespec* time) noexcept {
  return route_lock<Access::kRead, Blocking::kUntilDeadline, timed_read, &Libc::pthread_rwlock_timedrdlock>(rwlock,
                                                                                                            time);
}

LOCK2_EXPORT int pthread_rwlock_clockrdlock(pthread_rwlock_t* rwlock, clockid_t clockid,
                                            const timespec* time) noexcept {
  return route_lock<Access::kRead, Blocking::kUntilDeadline, clock_read, &Libc::pthread_rwlock_clockrdlock>(
      rwlock, clockid, time);
}

LOCK2_EXPORT int pthread_rwlock_wrlock(pthread_rwlock_t* rwlock) noexcept {
  return route_lock<Access::kWrite, Blocking::kForever, write_lock, &Libc::pthread_rwlock_wrlock>(rwlock);
}

LOCK2_EXPORT int pthread_rwlock_trywrlock(pthread_rwlock_t* rwlock) noexcept {
  return route_lock<Access::kWrite, Blocking::kNever, try_write, &Libc::pthread_rwlock_trywrlock>(rwlock);
}

LOCK2_EXPORT int pthread_rwlock_timedwrlock(pthread_rwlock_t* rwlock, const timespec* time) noexcept {
  return route_lock<Access::kWrite, Blocking::kUntilDeadline, timed_write, &Libc::pthread_rwlock_timedwrlock>(rwlock,
                                                                                                              time);
}

LOCK2_EXPORT int pthread_rwlock_clockwrlock(pthread_rwlock_t* rwlock, clockid_t clockid,
                                            const timespec* time) noexcept {
  return route_lock<Access::kWrite, Blocking::kUntilDeadline, clock_write, &Libc::pthread_rwlock_clockwrlock>(
      rwlock, clockid, time);
}

LOCK2_EXPORT int pthread_rwlock_unlock(pthread_rwlock_t* rwlock) noexcept {
  observe_unlock(rwlock);
  return route<unlock, &Libc::pthread_rwlock_unlock>(rwlock);
}

LOCK2_OLD_ALIAS(pthread_rwlock_init)
LOCK2_OLD_ALIAS(pthread_rwlock_destroy)
LOCK2_OLD_ALIAS(pthread_rwlock_rdlock)
LOCK2_OLD_ALIAS(pthread_rwlock_tryrdlock)
LOCK2_OLD_ALIAS(pthread_rwlock_wrlock)
LOCK2_OLD_ALIAS(pthread_rwlock_trywrlock)
LOCK2_OLD_ALIAS(pthread_rwlock_unlock)
