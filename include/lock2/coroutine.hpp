// co_await on a mutex or a semaphore. Below C++20 this header is empty.
//
// A coroutine that has to wait is resumed from a task posted to its scheduler, never inside an unlock. A Scheduler has
//   post(task)                     which queues task() and does not call it at once. Any thread may call this.
//   post_after(nanoseconds, task)  the same after a std::chrono::nanoseconds, for the timed waits only.
// Neither may throw, or use the lock that is waited for. A task can be copied, and is to be called once.
// If post_after returns an object with a cancel() member, that is called when the wait ends, even if the timer has
// fired.
//
// Destroying a waiting coroutine cancels its wait, and a task already posted for it then does nothing. Other threads
// may be unlocking meanwhile, but none may be running that task.
#pragma once

#include <lock2/detail/cxx17.hpp>
#if LOCK2_HAS_CXX17

#ifdef __cpp_impl_coroutine
#include <lock2/async.h>

#include <atomic>
#include <coroutine>
#include <lock2/mutex.hpp>
#include <lock2/semaphore.hpp>
#include <lock2/wait_group.hpp>
#include <optional>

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

// How posted tasks and timers find their wait, which may be gone when they run. Copies share one counted block, as with
// std::shared_ptr, whose header is slow to compile.
template <class Wait>
class link {
 public:
  struct block {
    std::atomic<Wait*> wait{nullptr};  // Null once the wait is destroyed.
    mutex keeps_wait;                  // The wait is not destroyed while this is held.
    wait_group notices{1};             // The notifications that the library owes, or that have not finished posting.
    std::atomic<int> links{1};
  };

  explicit link(Wait* wait) : block_(new block) { block_->wait = wait; }  // The store publishes the block.
  link(const link& other) noexcept : block_(other.block_) { ++block_->links; }
  link& operator=(link other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~link() {
    if (--block_->links == 0) delete block_;
  }

  block* operator->() const noexcept { return block_; }

 private:
  block* block_;
};

// A timer on a scheduler whose post_after gives no way to cancel it.
template <class Scheduler, class Task>
class timer {
 public:
  void start(Scheduler& scheduler, std::chrono::nanoseconds delay, Task task) {
    (void)scheduler.post_after(delay, std::move(task));
  }
  void cancel() {}
};

template <class Scheduler, class Task>
using timer_handle = decltype(std::declval<Scheduler&>().post_after(std::chrono::nanoseconds(), std::declval<Task>()));

template <class Handle>
concept cancellable = std::is_object_v<Handle> && std::is_move_constructible_v<Handle> && requires(Handle handle) {
  handle.cancel();
};

template <class Scheduler, class Task>
requires cancellable<timer_handle<Scheduler, Task>>
class timer<Scheduler, Task> {
 public:
  void start(Scheduler& scheduler, std::chrono::nanoseconds delay, Task task) {
    handle_.emplace(scheduler.post_after(delay, std::move(task)));
  }

  void cancel() {
    if (handle_) (void)handle_->cancel();
    handle_.reset();
  }

 private:
  std::optional<timer_handle<Scheduler, Task>> handle_;
};

// A timeout of a century or more gets no timer, because a scheduler that adds it to the time could overflow.
inline constexpr std::chrono::nanoseconds kNever = std::chrono::hours(24 * 365 * 100);

template <class Object, class Scheduler, bool is_timed>
class [[nodiscard]] acquisition {
 public:
  acquisition(Object& object, Scheduler& scheduler, std::chrono::nanoseconds timeout = kNever)
      : object_(object), scheduler_(scheduler), timeout_(timeout) {}

  // It may be moved only before it is awaited.
  acquisition(acquisition&& other) noexcept : acquisition(other.object_, other.scheduler_, other.timeout_) {}

  // If the coroutine is destroyed while it waits, the wait is cancelled.
  ~acquisition() {
    if (!link_) return;
    timer_.cancel();
    {
      const lock_guard held((*link_)->keeps_wait);
      (*link_)->wait = nullptr;
    }
    if (result_ != EINPROGRESS) return;
    // Another thread may be about to notify this wait. Expiring it makes sure that exactly one notification comes.
    lock2_async_expire(&async_);
    (*link_)->notices.wait();
    lock2_async_cancel(&async_);
  }

  static bool await_ready() noexcept { return false; }

  bool await_suspend(std::coroutine_handle<> coroutine) noexcept {
    lock2_async_init(&async_, notify, this);
    if (timeout_.count() <= 0) lock2_async_expire(&async_);
    result_ = begin_async(&async_, object_);
    if (result_ != EINPROGRESS) return false;
    prepare_to_resume(coroutine);
    notify(this);
    return true;
  }

  auto await_resume() noexcept {
    timer_.cancel();
    return async_result(object_, result_ == 0);
  }

 private:
  struct expire_task {
    void operator()() const {
      const lock_guard held(to->keeps_wait);
      if (acquisition* self = to->wait) lock2_async_expire(&self->async_);
    }
    link<acquisition> to;
  };

  struct continue_task {
    void operator()() const {
      if (acquisition* self = to->wait) self->take_next_step();
    }
    link<acquisition> to;
  };

  // Only a wait that suspends pays for a link and a timer.
  void prepare_to_resume(std::coroutine_handle<> coroutine) {
    coroutine_ = coroutine;
    link_.emplace(this);
    if constexpr (is_timed) {
      if (timeout_ < kNever) timer_.start(scheduler_, timeout_, expire_task{*link_});
    }
  }

  // The library's first notification can come before await_suspend has prepared for it. So both call this, and the
  // first call does nothing. Once the task is posted, another thread may resume the coroutine and destroy this object.
  static void notify(void* context) noexcept {
    auto* self = static_cast<acquisition*>(context);
    if (!self->had_first_call_.exchange(true)) return;
    const link<acquisition> kept = *self->link_;
    if (kept->wait != nullptr) self->scheduler_.post(continue_task{kept});
    kept->notices.done();
  }

  // After EINPROGRESS it must not touch this object, because another thread may already have resumed the coroutine.
  void take_next_step() {
    // ThreadSanitizer cannot see a post from inside an unlock. This shows it that await_suspend has finished.
    (void)had_first_call_.load();
    (*link_)->notices.add();
    const int result = lock2_async_continue(&async_);
    if (result == EINPROGRESS) return;
    result_ = result;
    coroutine_.resume();
  }

  lock2_async_t async_{};
  Object& object_;
  Scheduler& scheduler_;
  std::chrono::nanoseconds timeout_;
  std::coroutine_handle<> coroutine_;
  std::optional<link<acquisition>> link_;
  timer<Scheduler, expire_task> timer_;
  std::atomic<bool> had_first_call_{false};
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
