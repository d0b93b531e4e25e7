// The waits of async.h. One of these sleeps by returning to its caller, and has no timer. So it skips a nap, and in
// place of a sleep for kGrace, it lets its scheduler's other tasks run.
#include <lock2/async.h>

#include "lib/mutex/mutex.hpp"
#include "lib/request.hpp"

namespace lock2::internal {
namespace {

// The bits of the request's `futex` word, besides kResumed.
constexpr std::uint32_t kExpired = 2;
constexpr std::uint32_t kAwaitsNotice = 4;  // The wait is asleep. Whoever clears this must call `notify`.

void tell(lock2_async_t& async, std::uint32_t news) {
  const auto change = [news](std::uint32_t seen) { return (seen | news) & ~kAwaitsNotice; };
  if ((update<kAcqRel>(async.request.futex, change) & kAwaitsNotice) != 0) async.notify(async.context);
}

// The futex word is at the very start of a lock2_async_t, so the two have the same address.
void resume_async(void* futex) { tell(*static_cast<lock2_async_t*>(futex), kResumed); }

// A mutex waiter's nap covers an unlock whose plain store is still in another CPU's store buffer. A barrier drains
// those buffers instead, and so does a short sleep. A semaphore is released by a CAS, and needs neither.
void skip_nap(const lock2_mutex_t& /*mutex*/) {
  if (!LOCK2_SINGLE_THREADED() && !(platform::has_process_barrier() && platform::process_barrier())) nap(kGrace);
}
void skip_nap(const lock2_semaphore_t& /*semaphore*/) {}

// Whether it is free, but kept for a waiter that has been woken.
bool is_reserved(const lock2_mutex_t& mutex) { return (Key::in(mutex.key).bits & (kHeld | kHandOff)) == kHandOff; }
bool is_reserved(const lock2_semaphore_t& semaphore) { return load<kRelaxed>(semaphore.permits) != 0; }

// With `has_expired` it may pass waiters.
bool try_at_once(lock2_mutex_t& mutex, bool has_expired) {
  return has_expired ? try_lock(mutex.key) : try_take(mutex.key, 0);
}
bool try_at_once(lock2_semaphore_t& semaphore, bool has_expired) {
  return has_expired ? lock2_semaphore_try_slow(&semaphore) : try_without_waiting(semaphore, {}) == 0;
}

template <class Object>
int step_async(lock2_async_t& async, Object& object, bool is_first) {
  std::uint32_t& futex = async.request.futex;
  const auto has_expired = [&futex] { return (load<kAcquire>(futex) & kExpired) != 0; };
  if (is_first) {
    const bool is_late = has_expired();
    if (try_at_once(object, is_late)) return 0;
    if (is_late) return ETIMEDOUT;
  }
  auto& request =
      is_first ? Request<Object>::start(async.request, object, {}, resume_async) : Request<Object>::in(async.request);
  const auto sleeps_for_grace = [&request] { return request.timeout().nanos == kGrace; };
  // The other tasks have run, so the waiter that the lock is kept for is on another thread.
  if (!is_first && sleeps_for_grace() && load<kRelaxed>(futex) == 0 && is_reserved(object)) nap(kGrace);
  for (;; is_first = false) {
    if (!is_first) request.end_sleep();
    if (has_expired()) return request.give_up();
    if (request.step() == 0) return 0;
    if (sleeps_for_grace()) {
      async.notify(async.context);
      return EINPROGRESS;
    }
    if (request.timeout().kind != Timeout::Kind::kNever) {
      skip_nap(object);
    } else if (cas<kAcqRel>(futex, 0, kAwaitsNotice)) {
      return EINPROGRESS;
    }
  }
}

}  // namespace
}  // namespace lock2::internal

int lock2_async_step_slow(lock2_async_t* async, bool is_first) {
  using namespace lock2::internal;
  return async->mutex != nullptr ? step_async(*async, *async->mutex, is_first)
                                 : step_async(*async, *async->semaphore, is_first);
}

void lock2_async_expire_slow(lock2_async_t* async) { lock2::internal::tell(*async, lock2::internal::kExpired); }

// The last step takes the lock if it is free. Releasing it again passes on any wake-up that was meant for this wait.
void lock2_async_cancel_slow(lock2_async_t* async) {
  using namespace lock2::internal;
  update<kAcqRel>(async->request.futex, [](std::uint32_t seen) { return (seen | kExpired) & ~kAwaitsNotice; });
  if (lock2_async_step_slow(async, /*is_first=*/false) != 0) return;
  if (async->mutex != nullptr) return unlock(*async->mutex);
  lock2_semaphore_release_slow(async->semaphore, 1);
}
