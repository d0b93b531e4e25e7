// A model of absl::Mutex, for exclusive holds with no conditions.
#pragma once

#include <array>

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
    lock_slow();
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
  static constexpr Word kHeld = 1, kWaiters = 2, kWaking = 4, kGuard = 8;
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

  void lock_slow() {
    Word keep = ~Word{0};
    for (Word tries = 0;; delay(tries, kWaiterTries)) {
      const Word seen = load(word_);
      if ((seen & kHeld) == 0) {
        if (cas(word_, seen, (seen & keep) | kHeld)) return;
      } else if ((seen & kGuard) == 0 && enqueue(seen, keep)) {
        block();
        keep = ~kWaking;
        tries = 0;
      }
    }
  }

  // The queue is a ring. Abseil keeps its last waiter in the word itself, so `last_` costs nothing here.
  bool enqueue(Word seen, Word keep) {
    Waiter& me = waiters[self()];
    const bool alone = (seen & kWaiters) == 0;
    platform::spin_clock();
    store(me.queued, 1);
    store(me.next, self());
    if (!cas(word_, seen, (seen & keep) | kWaiters | (alone ? 0 : kGuard))) return false;
    if (alone) return last_ = self(), true;
    store(me.next, load(waiters[last_].next));
    store(waiters[last_].next, self());
    if ((keep & kWaking) != 0) last_ = self();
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
    store(first.queued, 0);
    if (fetch_add(first.posts, 1) == 0) wake_one(first.posts);
  }

  Word word_;
  Word last_;
};

}  // namespace lock2::cores::models
