// Models of absl::Mutex, for exclusive holds with no predicates, and of absl::CondVar.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "bench/cores/models/steps.hpp"

namespace lock2::cores::models {

// A newcomer polls 1,500 times without pausing, then joins a queue under a spin bit and sleeps on its own semaphore.
// An unlock wakes one waiter, and none while that one is on its way. If it loses the race, it rejoins at the front.
class AbseilMutex {
 public:
  void lock() {
    for (Nanos left = kNewcomerPolls / kPollsPerNano; left > 0; --left) {
      const Word seen = load(word_);
      if ((seen & kHeld) != 0) {
        left -= watch(word_, seen, left);
      } else if (cas(word_, seen, seen | kHeld)) {
        return;
      }
    }
    lock_slow(kNewcomer);
  }

  void unlock() {
    for (Word tries = 0;; delay(tries, kUnlockerTries)) {
      const Word seen = load(word_);
      if ((seen & (kWaiters | kWaking)) != kWaiters) {
        if (cas(word_, seen, seen & ~kHeld)) return;
      } else if ((seen & kGuard) == 0 && cas(word_, seen, seen | kGuard)) {
        return unlock_and_wake();
      }
    }
  }

 private:
  friend class AbseilCond;

  static constexpr Word kHeld = 1, kWaiters = 2, kWaking = 4, kGuard = 8;
  static constexpr Word kNewcomer = ~Word{0}, kWoken = ~kWaking;  // The bits that each leaves as it finds them.
  static constexpr Nanos kNewcomerPolls = 1500, kPollsPerNano = 2;
  static constexpr Word kWaiterTries = 250, kUnlockerTries = 5000;

  struct alignas(128) Waiter {
    Word next, queued, posts;
  };
  static inline std::array<Waiter, kMaxThreads> waiters;

  // Retries at once up to a limit, then yields, then sleeps for 10 microseconds.
  static void delay(Word& tries, Word limit) {
    work(3);
    if (tries == limit) osyield();
    if (tries++ <= limit) return;
    platform::futexsleep(&waiters[self()].queued, waiters[self()].queued, {platform::Timeout::Kind::kRelative, 10'000});
    tries = 0;
  }

  void lock_slow(Word keep) {
    for (Word tries = 0;; delay(tries, kWaiterTries)) {
      const Word seen = load(word_);
      if ((seen & kHeld) == 0) {
        if (cas(word_, seen, (seen & keep) | kHeld)) return;
      } else if ((seen & kGuard) == 0 && enqueue(self(), seen, keep)) {
        block();
        keep = kWoken;
        tries = 0;
      }
    }
  }

  // The queue is a ring. Abseil keeps its last waiter in the word itself, so `last_` costs nothing here.
  bool enqueue(Word index, Word seen, Word keep) {
    Waiter& waiter = waiters[index];
    const bool alone = (seen & kWaiters) == 0;
    platform::spin_clock();
    store(waiter.queued, 1);
    store(waiter.next, index);
    if (!cas(word_, seen, (seen & keep) | kWaiters | (alone ? 0 : kGuard))) return false;
    if (alone) return last_ = index, true;
    store(waiter.next, load(waiters[last_].next));
    store(waiters[last_].next, index);
    if ((keep & kWaking) != 0) last_ = index;
    update(word_, [](Word old) { return old & ~kGuard; });
    return true;
  }

  static void block() {
    Waiter& me = waiters[self()];
    while (load(me.queued) != 0) {
      while (load(me.posts) == 0) sleep_on(me.posts, 0);
      fetch_add(me.posts, -1U);
    }
  }

  void unlock_and_wake() {
    const Word index = load(waiters[last_].next);
    Waiter& first = waiters[index];
    store(waiters[last_].next, load(first.next));
    store(word_, index == last_ ? kWaking : kWaking | kWaiters);
    platform::spin_clock();
    wake(first);
  }

  static void wake(Waiter& waiter) {
    store(waiter.queued, 0);
    if (fetch_add(waiter.posts, 1) == 0) wake_one(waiter.posts);
  }

  // Queues a condition's waiter if the lock is held, and wakes it if not.
  void take_over(Word index) {
    for (Word tries = 0;; delay(tries, kWaiterTries)) {
      const Word seen = load(word_);
      if ((seen & kHeld) == 0) return wake(waiters[index]);
      if ((seen & kGuard) == 0 && enqueue(index, seen, kNewcomer)) return;
    }
  }

  Word word_;
  Word last_;
};

// A queue under a spin bit. A notified waiter moves to the mutex's queue, and sleeps on.
class AbseilCond {
 public:
  void wait(AbseilMutex& mutex) {
    mutex_ = &mutex;
    store(waiter(self()).queued, 1);
    const Word count = lock_queue();
    if (count == 0) first_ = self();
    if (count != 0) store(waiter(last_).next, self());
    last_ = self();
    unlock_queue(count + 1);
    mutex.unlock();
    AbseilMutex::block();
    mutex.lock_slow(AbseilMutex::kWoken);
  }

  void notify_one() { notify(1); }
  void notify_all() { notify(kMaxThreads); }

 private:
  static AbseilMutex::Waiter& waiter(Word index) { return AbseilMutex::waiters[index]; }

  // Returns the number of waiters.
  Word lock_queue() {
    for (Word tries = 0;; AbseilMutex::delay(tries, AbseilMutex::kWaiterTries)) {
      if (const Word seen = load(word_); seen % 2 == 0 && cas(word_, seen, seen + 1)) return seen / 2;
    }
  }

  void unlock_queue(Word count) { store(word_, 2 * count); }

  void notify(Word most) {
    if (load(word_) == 0) return;
    const Word count = lock_queue();
    Word taken = std::min(count, most);
    Word next = first_;
    if (taken < count) first_ = load(waiter(next).next);
    unlock_queue(count - taken);
    for (; taken != 0; --taken) mutex_->take_over(std::exchange(next, load(waiter(next).next)));
  }

  Word word_;  // Twice the number of waiters, plus the spin bit.
  Word first_, last_;
  AbseilMutex* mutex_;
};

}  // namespace lock2::cores::models
