// pthread_mutex_*: owners, recursion and glibc's errors around the mutex.
#include "lib/mutex/mutex.hpp"

#include "lib/mutex/lock2.hpp"
#include "lib/preload/observer.hpp"

namespace lock2::preload {
namespace {

constexpr std::uint32_t kMaxDepth = ~0U;

bool is_held(const Mutex& mutex) { return lock2_key_is_held(&mutex.core.key); }

bool is_owner(const Mutex& mutex, std::uint32_t thread) { return load<kRelaxed>(mutex.owner) == thread; }

// As in glibc, only the plain lock call leaves out the atomic instruction in a process with one thread. The others
// exclude even other processes.
bool try_lock_plainly(lock2_mutex_t& mutex) { return lock2_key_acquire(&mutex.key); }
bool try_lock_atomically(lock2_mutex_t& mutex) { return lock2_key_cas(&mutex.key); }

// `slow` ends the call if the mutex is neither free nor the caller's to enter again.
template <auto fast, auto slow, class... Arguments>
[[gnu::always_inline]] inline int acquire(Mutex& mutex, Arguments... arguments) {
  const std::uint32_t thread = thread_id();
  const bool recursive = mutex.is_recursive();
  if (LOCK2_UNLIKELY(recursive) && is_owner(mutex, thread)) {
    if (mutex.depth == kMaxDepth) return EAGAIN;
    ++mutex.depth;
    return 0;
  }
  if (LOCK2_UNLIKELY(!fast(mutex.core))) return slow(mutex, arguments...);
  store<kRelaxed>(mutex.owner, thread);
  if (LOCK2_UNLIKELY(recursive)) mutex.depth = 1;
  return 0;
}

[[gnu::noinline]] int wait(Mutex& mutex, clockid_t clock, const timespec* time) {
  if (mutex.is_error_checking() && is_owner(mutex, thread_id())) return EDEADLK;
  // To glibc's mutex, negative seconds are in the past whatever the nanoseconds say.
  const timespec long_ago{};
  const int error =
      internal::lock_slow(mutex.core, nullptr, {clock, time != nullptr && time->tv_sec < 0 ? &long_ago : time});
  return error == 0 ? mutex.own(thread_id()) : error;
}

[[gnu::noinline]] int try_again(Mutex& mutex) {
  return lock2_key_try_slow(&mutex.core.key) ? mutex.own(thread_id()) : EBUSY;
}

int lock(Mutex& mutex) { return acquire<try_lock_plainly, wait>(mutex, CLOCK_REALTIME, nullptr); }

// Programs poll with this, and a failed CAS would take the line from the holder each time.
int try_lock(Mutex& mutex) {
  return is_held(mutex) && !mutex.is_recursive() ? EBUSY : acquire<try_lock_atomically, try_again>(mutex);
}

int clock_lock(Mutex& mutex, clockid_t clock, const timespec* time) {
  return is_supported(clock) ? acquire<try_lock_atomically, wait>(mutex, clock, time) : EINVAL;
}

int timed_lock(Mutex& mutex, const timespec* time) { return clock_lock(mutex, CLOCK_REALTIME, time); }

[[gnu::noinline]] int unlock_contended(Mutex& mutex) {
  internal::unlock2(mutex.core.key, &mutex.core.hints);
  return 0;
}

[[gnu::always_inline]] inline int unlock(Mutex& mutex) {
  if (mutex.checks_owner()) [[unlikely]] {
    if (!is_owner(mutex, thread_id())) return EPERM;
    if (mutex.is_recursive() && --mutex.depth != 0) return 0;
  }
  store<kRelaxed>(mutex.owner, 0);
  return lock2_mutex_release(&mutex.core, 0) ? 0 : unlock_contended(mutex);
}

int destroy(Mutex& mutex) {
  if (is_held(mutex) || load<kRelaxed>(mutex.cond_users) != 0) return EBUSY;
  mutex.kind = Mutex::kDestroyed;
  return 0;
}

}  // namespace
}  // namespace lock2::preload

using namespace lock2::preload;

LOCK2_EXPORT int pthread_mutex_init(pthread_mutex_t* mutex, const pthread_mutexattr_t* attr) noexcept {
  return observe_init(mutex, started_libc().pthread_mutex_init(mutex, attr));
}

LOCK2_EXPORT int pthread_mutex_destroy(pthread_mutex_t* mutex) noexcept {
  return observe_destroy(mutex, route<destroy, &Libc::pthread_mutex_destroy>(mutex));
}

LOCK2_EXPORT [[gnu::aligned(64)]] int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  return route_lock<Access::kMutex, Blocking::kForever, lock, &Libc::pthread_mutex_lock>(mutex);
}

LOCK2_EXPORT int pthread_mutex_trylock(pthread_mutex_t* mutex) noexcept {
  return route_lock<Access::kMutex, Blocking::kNever, try_lock, &Libc::pthread_mutex_trylock>(mutex);
}

LOCK2_EXPORT int pthread_mutex_timedlock(pthread_mutex_t* mutex, const timespec* time) noexcept {
  return route_lock<Access::kMutex, Blocking::kUntilDeadline, timed_lock, &Libc::pthread_mutex_timedlock>(mutex, time);
}

LOCK2_EXPORT int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clockid, const timespec* time) noexcept {
  return route_lock<Access::kMutex, Blocking::kUntilDeadline, clock_lock, &Libc::pthread_mutex_clocklock>(
      mutex, clockid, time);
}

LOCK2_EXPORT [[gnu::aligned(64)]] int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  observe_unlock(mutex);
  return route<unlock, &Libc::pthread_mutex_unlock>(mutex);
}

LOCK2_OLD_ALIAS(pthread_mutex_init)
LOCK2_OLD_ALIAS(pthread_mutex_destroy)
LOCK2_OLD_ALIAS(pthread_mutex_lock)
LOCK2_OLD_ALIAS(pthread_mutex_trylock)
LOCK2_OLD_ALIAS(pthread_mutex_unlock)
