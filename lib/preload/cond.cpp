// pthread_cond_*: cancellation, and every pairing of our or glibc's condition with our or glibc's mutex.
#include "lib/cond.hpp"

#include "lib/preload/cancellation.hpp"
#include "lib/preload/observer.hpp"
#include "lib/preload/proxy.hpp"
#include "platform/posix/abandon_hook.hpp"

namespace lock2::preload {
namespace {

using internal::CondWait;
using internal::Deadline;
using platform::unless_abandoned;

// The mutex of a wait, of any kind, for internal::wait_on. As in glibc, a recursive one gives up one level only.
class LentMutex {
 public:
  explicit LentMutex(pthread_mutex_t* mutex) : mutex_(mutex), held_(load<kRelaxed>(view(mutex).owner) == thread_id()) {}

  // A waiter that keeps a level of the mutex would wait for itself in its queue.
  [[nodiscard]] const std::uint32_t* key() const {
    const Mutex& mutex = view(mutex_);
    return mutex.is_ours() && !(mutex.is_recursive() && (!held_ || mutex.depth > 1)) ? &mutex.core.key : nullptr;
  }

  [[nodiscard]] int release() const {
    count_user(1);
    return pthread_mutex_unlock(mutex_);
  }

  // Only a waiter that had a `key` carries flags.
  [[nodiscard]] int retake(std::uint32_t carried) const {
    const auto relock = [&] {
      internal::lock(view(mutex_).core, nullptr, carried);
      return view(mutex_).own(thread_id());
    };
    const int error =
        carried != 0 ? observe_lock(mutex_, Access::kMutex, Blocking::kForever, relock) : pthread_mutex_lock(mutex_);
    count_user(~0U);
    return error;
  }

 private:
  // Only a holder may write the count. glibc has it in the same place, so its destroy gives EBUSY too.
  void count_user(std::uint32_t delta) const {
    std::uint32_t& users = view(mutex_).cond_users;
    if (held_) store<kRelaxed>(users, load<kRelaxed>(users) + delta);
  }

  pthread_mutex_t* mutex_;
  bool held_;
};

int wait_on_ours(Cond& cond, const LentMutex& mutex, const Deadline& deadline) {
  // With the mutex held, as a clean-up handler expects.
  pthread_testcancel();
  return internal::wait_on(cond.core, mutex, nullptr, deadline, [&mutex](CondWait& wait, const Deadline& until) {
    return unless_abandoned([&] { return internal::spin_or(sleep_cancellably, wait, until); },
                            [&] {
                              wait.cancel();
                              (void)mutex.retake(wait.carried());
                            });
  });
}

int call_glibc_wait(pthread_cond_t* cond, pthread_mutex_t* mutex, clockid_t clock, const timespec* time) {
  return time == nullptr ? libc.pthread_cond_wait(cond, mutex) : libc.pthread_cond_clockwait(cond, mutex, clock, time);
}

int wait_through_proxy(pthread_cond_t* cond, LentMutex mutex, clockid_t clock, const timespec* time) {
  pthread_mutex_t* stand_in = proxy::enter();
  if (const int error = mutex.release(); error != 0) {
    proxy::leave();
    return error;
  }
  const auto finish = [&](int result = 0) {
    proxy::leave();
    const int error = mutex.retake(0);
    return error != 0 ? error : result;
  };
  return finish(unless_abandoned([&] { return call_glibc_wait(cond, stand_in, clock, time); }, finish));
}

// `call` is one of glibc's waits, with a mutex of glibc's.
template <class Call>
int wait_in_glibc(pthread_mutex_t* mutex, Call call) {
  if constexpr (!kObserved) return call();
  const auto retaken = [mutex](int result = 0) {
    const int error = result == ETIMEDOUT ? 0 : result;
    observe_lock(mutex, Access::kMutex, Blocking::kForever, [error] { return error; });
    return result;
  };
  observe_unlock(mutex);
  return retaken(unless_abandoned(call, retaken));
}

// A null `time` never comes.
int wait(pthread_cond_t* cond, pthread_mutex_t* mutex, clockid_t clock, const timespec* time) {
  const Deadline deadline(clock, time);
  if (!deadline.is_valid()) return EINVAL;
  if (is_ours(cond)) return wait_on_ours(view(cond), LentMutex(mutex), deadline);
  if (is_ours(mutex)) return wait_through_proxy(cond, LentMutex(mutex), clock, time);
  return wait_in_glibc(mutex, [=] { return call_glibc_wait(cond, mutex, clock, time); });
}

template <auto ours, auto theirs>
[[gnu::noinline]] int notify_waiters(pthread_cond_t* cond) {
  if (is_ours(cond)) {
    ours(&view(cond).core);
    return 0;
  }
  if (is_running()) proxy::pass_through();
  return (libc.*theirs)(cond);
}

template <auto ours, auto theirs>
int notify(pthread_cond_t* cond) {
  const bool idle = is_running() && view(cond).is_ours() && lock2_cond_is_idle(&view(cond).core);
  return idle ? 0 : notify_waiters<ours, theirs>(cond);
}

// No waiter touches the condition after it has let go of its mutex, so there is nothing to wait for.
int destroy(Cond& /*cond*/) { return 0; }

}  // namespace
}  // namespace lock2::preload

using namespace lock2::preload;

LOCK2_EXPORT int pthread_cond_init(pthread_cond_t* cond, const pthread_condattr_t* attr) noexcept {
  return started_libc().pthread_cond_init(cond, attr);
}

LOCK2_EXPORT int pthread_cond_destroy(pthread_cond_t* cond) noexcept {
  return route<destroy, &Libc::pthread_cond_destroy>(cond);
}

LOCK2_EXPORT int pthread_cond_signal(pthread_cond_t* cond) noexcept {
  return notify<lock2_cond_signal, &Libc::pthread_cond_signal>(cond);
}

LOCK2_EXPORT int pthread_cond_broadcast(pthread_cond_t* cond) noexcept {
  return notify<lock2_cond_broadcast, &Libc::pthread_cond_broadcast>(cond);
}

LOCK2_EXPORT int pthread_cond_wait(pthread_cond_t* cond, pthread_mutex_t* mutex) {
  return wait(cond, mutex, CLOCK_REALTIME, nullptr);
}

LOCK2_EXPORT int pthread_cond_timedwait(pthread_cond_t* cond, pthread_mutex_t* mutex, const timespec* time) {
  if (!is_running() && !start()) return libc.pthread_cond_timedwait(cond, mutex, time);
  return wait(cond, mutex, view(cond).clock(), time);
}

LOCK2_EXPORT int pthread_cond_clockwait(pthread_cond_t* cond, pthread_mutex_t* mutex, clockid_t clock_id,
                                        const timespec* time) {
  return wait(cond, mutex, clock_id, time);
}
