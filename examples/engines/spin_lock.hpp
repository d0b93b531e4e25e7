// The spinlock that an engine would write for itself, for the frame loop to compare with.
#pragma once

#include <atomic>

class SpinLock {
 public:
  void lock() {
    acquire([](int state) { return state == 0; }, kWriter);
  }
  void unlock() { state_.store(0, std::memory_order_release); }

  void lock_shared() {
    acquire([](int state) { return state != kWriter; }, 1);
  }
  void unlock_shared() { state_.fetch_sub(1, std::memory_order_release); }

 private:
  static constexpr int kWriter = -1;

  template <class Admits>
  void acquire(Admits admits, int amount) {
    for (;;) {
      int state = state_.load(std::memory_order_relaxed);
      if (admits(state) && state_.compare_exchange_weak(state, state + amount, std::memory_order_acquire)) return;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("isb");
#endif
    }
  }

  std::atomic<int> state_ = 0;  // The number of readers, or kWriter.
};
