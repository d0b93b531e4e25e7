// Locks that never sleep. They run unchanged on the real machine.
#pragma once

#include <algorithm>
#include <array>

#include "bench/cores/models/steps.hpp"
#include "bench/cores/workloads.hpp"

namespace lock2::cores::models {

// Mellor-Crummey and Scott's queue: each waiter spins on its own node, and gets the lock in order of arrival.
// A thread must release its locks in the reverse of the order in which it took them.
class McsMutex {
 public:
  void lock() {
    const Word me = 1 + self() * kMaxHeld + depths[self()].held++;
    store(nodes[me].next, 0);
    store(nodes[me].granted, 0);
    const Word previous = swap(tail_, me);
    if (previous == 0) return;
    store(nodes[previous].next, me);
    await_nonzero(nodes[me].granted);
  }

  void unlock() {
    const Word me = 1 + self() * kMaxHeld + --depths[self()].held;
    if (load(nodes[me].next) == 0 && cas(tail_, me, 0)) return;
    store(nodes[await_nonzero(nodes[me].next)].granted, 1);
  }

 private:
  struct alignas(128) Node {
    Word next, granted;
  };
  struct alignas(128) Depth {
    unsigned held;
  };
  static inline std::array<Node, 1 + kMaxThreads * kMaxHeld> nodes;
  static inline std::array<Depth, kMaxThreads> depths;

  static Word await_nonzero(const Word& word) {
    for (;; watch(word, 0, kForever)) {
      if (const Word seen = load(word); seen != 0) return seen;
    }
  }

  Word tail_;
};

// A count of readers, a writer's bit, and a bit by which a waiting writer holds off new readers, as in oneTBB's
// spin_rw_mutex. Waiters pause for 1, 2, 4, 8 and 16 instructions, and from then on yield.
class CounterRwlock {
 public:
  void lock() {
    for (Word round = 0;; back_off(round++)) {
      const Word seen = load(word_);
      if ((seen & ~kPending) == 0) {
        if (cas(word_, seen, kWriter)) return;
        round = 0;
      } else if ((seen & kPending) == 0) {
        update(word_, [](Word old) { return old | kPending; });
      }
    }
  }

  void unlock() {
    update(word_, [](Word old) { return old & ~(kWriter | kPending); });
  }

  void lock_shared() {
    for (Word round = 0;; back_off(round++)) {
      if ((load(word_) & (kWriter | kPending)) != 0) continue;
      if ((fetch_add(word_, kReader) & kWriter) == 0) return;
      unlock_shared();
    }
  }

  void unlock_shared() { fetch_add(word_, -kReader); }

 private:
  static constexpr Word kWriter = 1, kPending = 2, kReader = 4;

  static void back_off(Word round) { round <= 4 ? procyield(1U << round) : osyield(); }

  Word word_;
};

// Each reader counts itself in a cache line of its own. A writer raises a flag, and waits for those lines to empty.
class SlottedRwlock {
 public:
  void lock() {
    do {
      await_zero(writer_);
    } while (!cas(writer_, 0, 1));
    for (const Slot& slot : std::span(slots_.data(), load(slots_used_))) await_zero(slot.readers);
  }

  void unlock() { store(writer_, 0); }

  void lock_shared() {
    const Word mine = self() % kSlots;
    if (load(slots_used_) <= mine) update(slots_used_, [mine](Word used) { return std::max(used, mine + 1); });
    for (;; unlock_shared()) {
      await_zero(writer_);
      fetch_add(slots_[mine].readers, 1);
      if (load(writer_) == 0) return;
    }
  }

  void unlock_shared() { fetch_add(slots_[self() % kSlots].readers, -1U); }

 private:
  static constexpr Word kSlots = 128;

  struct alignas(128) Slot {
    Word readers;
  };

  static void await_zero(const Word& word) {
    while (const Word seen = load(word)) watch(word, seen, kForever);
  }

  Word writer_, slots_used_;
  std::array<Slot, kSlots> slots_;
};

}  // namespace lock2::cores::models
