// What the tests of this directory share.
#pragma once

#include <sys/time.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <string>
#include <vector>

#include "../cpp/cases.hpp"
#include "internals.h"

using namespace std::chrono_literals;

// Threads that are joined at the end of the scope.
class Crowd {
 public:
  Crowd() = default;
  template <class Function>
  Crowd(int count, Function function) {
    for (int index = 0; index < count; ++index) start([function, index] { function(index); });
  }
  ~Crowd() { join(); }

  template <class Function>
  void start(Function function) {
    threads_.push_back(start_thread(call_and_delete<Function>, new Function(function)));
  }

  // Returns once the new thread sleeps.
  template <class Function>
  pthread_t start_asleep(Function function) {
    return threads_.emplace_back(::start_asleep(function));
  }

  void join() {
    join_threads(threads_.data(), threads_.size());
    threads_.clear();
  }

 private:
  std::vector<pthread_t> threads_;
};

// Calls `function(index)` on that many threads, and joins them.
template <class Function>
void on_threads(int count, Function function) {
  Crowd(count, function).join();
}

// Stands for a fiber: it sleeps through a lock2_waiter_t, and counts how often.
class Fiber {
 public:
  [[nodiscard]] const lock2_waiter_t* waiter() const { return &waiter_; }
  std::atomic<int> suspensions{0};

 private:
  static bool suspend(void* context, lock2_clock_t clock, const timespec* deadline) {
    Fiber& self = *static_cast<Fiber*>(context);
    std::unique_lock held(self.mutex_);
    ++self.suspensions;
    while (!self.resumed_) {
      const int64_t left = deadline == nullptr ? SECOND : to_ns(*deadline) - clock_ns(clock);
      if (left <= 0) return false;
      self.changed_.wait_for(held, std::chrono::nanoseconds(left));
    }
    self.resumed_ = false;
    return true;
  }

  static void resume(void* context) {
    Fiber& self = *static_cast<Fiber*>(context);
    const std::lock_guard held(self.mutex_);
    self.resumed_ = true;
    self.changed_.notify_one();
  }

  lock2_waiter_t waiter_{suspend, resume, this};
  std::mutex mutex_;
  std::condition_variable changed_;
  bool resumed_ = false;
};

// Checks that `wait(clock, deadline)`, which cannot succeed, keeps to deadline.h.
template <class Wait>
void check_deadlines(Wait wait) {
  for (const lock2_clock_t clock : {LOCK2_CLOCK_MONOTONIC, LOCK2_CLOCK_REALTIME}) {
    for (const int64_t delay : {-SECOND, 7 * MILLISECOND}) {
      const timespec deadline = lock2_deadline_after(clock, delay);
      errno = EDOM;
      assert_int_equal(wait(clock, &deadline), ETIMEDOUT);
      assert_int_equal(errno, EDOM);
      assert_true(clock_ns(clock) >= to_ns(deadline));
    }
  }
  const timespec bad{0, -1};
  assert_int_equal(wait(LOCK2_CLOCK_MONOTONIC, &bad), EINVAL);
}

// Counts the profiler's events for one object.
class Events {
 public:
  explicit Events(const void* object) : object_(object) { lock2_hooks_set(&hooks_); }
  ~Events() { lock2_hooks_set(nullptr); }

  std::atomic<int> begun{0}, acquired{0}, released{0};

 private:
  static void note(void* context, const void* object, std::atomic<int> Events::*count) {
    Events& self = *static_cast<Events*>(context);
    if (object == self.object_) ++(self.*count);
  }

  const void* object_;
  lock2_hooks_t hooks_{
      [](void* context, const void* object) { return note(context, object, &Events::begun), uint64_t{}; },
      [](void* context, const void* object, uint64_t, bool got) {
        if (got) note(context, object, &Events::acquired);
      },
      [](void* context, const void* object) { note(context, object, &Events::released); }, this};
};

// One thread calls `end(object)` while another calls `outlast(object)` and then poisons it, many times.
template <class Object, class Make, class End, class Outlast>
void check_early_free(Make make, End end, Outlast outlast) {
  for (int round = 0; round < 300; ++round) {
    alignas(Object) static unsigned char memory[sizeof(Object)];
    Object& object = *make(memory);
    Crowd other(1, [&](int) {
      if (round % 2 == 0) sleep_ns(round % 50 == 0 ? 6 * MILLISECOND : 50 * MICROSECOND);
      end(object);
    });
    outlast(object);
    object.~Object();
    poison(memory, sizeof memory);
    other.join();
    assert_true(is_poisoned(memory, sizeof memory));
  }
}

// Locks the mutex, and returns around the time of a SIGALRM, whose handler sets `has_come`. It returns a little earlier
// in each round, so that in some a `run` that follows has its section on offer.
inline void lock_before_alarm(lock2::mutex& mutex, int round, std::atomic<bool>& has_come) LOCK2_UNCHECKED {
  mutex.lock();
  pretend_spinner(mutex.native_handle());  // A lone waiter makes no offer.
  has_come = false;
  const itimerval soon{{}, {0, 100}};
  const int64_t start = now_ns();
  setitimer(ITIMER_REAL, &soon, nullptr);
  while (!has_come && now_ns() < start + (100 - round % 100) * MICROSECOND * 3) {
  }
}
