// co_await on a mutex or a semaphore. Below C++20 this header is empty.
//
// A coroutine that has to wait is resumed from a task posted to its scheduler, never inside an unlock. A Scheduler has
//   post(task)                     which queues task() and does not call it at once. Any thread may call this.
//   post_after(nanoseconds, task)  the same after a std::chrono::nanoseconds, for the timed waits only.
// Neither may throw, or use the lock that is waited for. A task can be copied, and is to be called once.
#pragma once

#include <lock2/detail/cxx17.hpp>
#if LOCK2_HAS_CXX17

#ifdef __cpp_impl_coroutine
#include <lock2/async.h>

#include <coroutine>
#include <lock2/mutex.hpp>
#include <lock2/semaphore.hpp>
#include <memory>

namespace lock2 {
namespace detail {

inline int begin_async(lock2_async_t* async, mutex& lock) { return lock2_async_lock(async, lock.native_handle()); }
inline int begin_async(lock2_async_t* async, lock2_semaphore_t& permits) {
  return lock2_async_acquire(async, &permits);
}

inline std::unique_lock<mutex> async_result(mutex& lock, bool acquired) LOCK2_UNCHECKED {
  return acquired ? std::unique_lock<mutex>(lock, adopt_lock) : std::unique_lock<mutex>(lock, defer_lock);
}
inline bool async_result(lock2_semaphore_t& /*permits*/, bool acquired) { return acquired; }

// A scheduler's timer cannot be cancelled, and may fire after the wait is over. So it reaches the wait through this
// shared object, which the wait disarms when it ends.
class alarm {
 public:
  explicit alarm(lock2_async_t* async) : async_(async) {}

  void ring() {
    const lock_guard held(mutex_);
    if (async_ != nullptr) lock2_async_expire(async_);
  }

  void disarm() {
    const lock_guard held(mutex_);
    async_ = nullptr;
  }

 private:
  mutex mutex_;
  lock2_async_t* async_;
};

template <class Object, class Scheduler, bool is_timed>
class [[nodiscard]] acquisition {
 public:
  acquisition(Object& object, Scheduler& scheduler, std::chrono::nanoseconds timeout = {})
      : object_(object), scheduler_(scheduler), timeout_(timeout) {}

  // It may be moved only before it is awaited.
  acquisition(acquisition&& other) noexcept : acquisition(other.object_, other.scheduler_, other.timeout_) {}

  // If the coroutine is destroyed while it waits, the wait is cancelled.
  ~acquisition() {
    if (alarm_) alarm_->disarm();
    if (result_ == EINPROGRESS) lock2_async_cancel(&async_);
  }

  // A timed wait first tries the lock without waiting, by starting a wait that has already expired.
  bool await_ready() noexcept {
    lock2_async_init(&async_, notify, this);
    if constexpr (!is_timed) return false;
    lock2_async_expire(&async_);
    result_ = begin_async(&async_, object_);
    return result_ == 0 || timeout_.count() <= 0;
  }

  bool await_suspend(std::coroutine_handle<> coroutine) {
    coroutine_ = coroutine;
    if constexpr (is_timed) {
      lock2_async_init(&async_, notify, this);
      alarm_ = std::make_shared<alarm>(&async_);
      scheduler_.post_after(timeout_, [alarm = alarm_] { alarm->ring(); });
    }
    result_ = EINPROGRESS;
    return !ends(begin_async(&async_, object_));
  }

  auto await_resume() noexcept { return async_result(object_, result_ == 0); }

 private:
  // After EINPROGRESS it must not touch this object, because another thread may already have resumed the coroutine.
  bool ends(int result) {
    if (result != EINPROGRESS) result_ = result;
    return result != EINPROGRESS;
  }

  static void notify(void* context) noexcept {
    auto* self = static_cast<acquisition*>(context);
    self->scheduler_.post([self] {
      if (self->ends(lock2_async_continue(&self->async_))) self->coroutine_.resume();
    });
  }

  lock2_async_t async_{};
  Object& object_;
  Scheduler& scheduler_;
  std::chrono::nanoseconds timeout_;
  std::coroutine_handle<> coroutine_;
  std::shared_ptr<alarm> alarm_;
  int result_ = ETIMEDOUT;
};

}  // namespace detail

// co_await gives a unique_lock that holds the mutex.
template <class Scheduler>
detail::acquisition<mutex, Scheduler, false> async_lock(mutex& lock, Scheduler& scheduler) {
  return {lock, scheduler};
}

// The same, but after the timeout the unique_lock does not hold it.
template <class Scheduler, class Rep, class Period>
detail::acquisition<mutex, Scheduler, true> async_lock_for(mutex& lock, Scheduler& scheduler,
                                                           const std::chrono::duration<Rep, Period>& timeout) {
  return {lock, scheduler, detail::saturate<std::chrono::nanoseconds>(timeout)};
}

// co_await takes a permit.
template <std::ptrdiff_t most, class Scheduler>
detail::acquisition<lock2_semaphore_t, Scheduler, false> async_acquire(counting_semaphore<most>& semaphore,
                                                                       Scheduler& scheduler) {
  return {*semaphore.native_handle(), scheduler};
}

// The same, and gives whether it did so before the timeout.
template <std::ptrdiff_t most, class Scheduler, class Rep, class Period>
detail::acquisition<lock2_semaphore_t, Scheduler, true> async_acquire_for(
    counting_semaphore<most>& semaphore, Scheduler& scheduler, const std::chrono::duration<Rep, Period>& timeout) {
  return {*semaphore.native_handle(), scheduler, detail::saturate<std::chrono::nanoseconds>(timeout)};
}

}  // namespace lock2

#endif

#endif
