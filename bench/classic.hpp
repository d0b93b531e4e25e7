// The algorithm of Go's lock2 and unlock2 before Go 1.24, as a baseline: one word holding a locked bit and a stack
// of waiters, a fixed spin for everybody, and a wake-up from every unlock that finds a sleeper.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

#include "bench/cpus.hpp"
#include "platform/platform.hpp"

namespace lock2::bench {

class ClassicMutex {
 public:
  void lock() {
    if (!cas(0, kLocked)) lock_slow();
  }

  void unlock() {
    for (;;) {
      const std::uintptr_t seen = word();
      M* newest = reinterpret_cast<M*>(seen & ~kLocked);
      if (!cas(seen, newest == nullptr ? 0 : newest->nextwaitm)) continue;
      if (newest != nullptr) newest->wake();
      return;
    }
  }

 private:
  static constexpr std::uintptr_t kLocked = 1;
  static constexpr int kActiveSpin = 4;
  static constexpr int kActiveSpinPauses = 30;
  static constexpr int kPassiveSpin = 1;

  struct M {
    void sleep() {
      while (woken.load() == 0) syscall(SYS_futex, &woken, FUTEX_WAIT_PRIVATE, 0, nullptr);
    }
    void wake() {
      woken.store(1);
      syscall(SYS_futex, &woken, FUTEX_WAKE_PRIVATE, 1);
    }

    std::uintptr_t nextwaitm;
    std::atomic<std::uint32_t> woken;
  };

  void lock_slow() {
    static const int active_spin = cpu_count() > 1 ? kActiveSpin : 0;
    for (int round = 0;; ++round) {
      const std::uintptr_t seen = word();
      if ((seen & kLocked) == 0) {
        if (cas(seen, seen | kLocked)) return;
        round = 0;
      }
      if (round < active_spin) {
        platform::procyield(kActiveSpinPauses);
      } else if (round < active_spin + kPassiveSpin) {
        platform::osyield();
      } else if (sleep_if_locked()) {
        round = 0;
      }
    }
  }

  bool sleep_if_locked() {
    const std::uintptr_t seen = word();
    M m{seen & ~kLocked, {}};
    const bool queued = (seen & kLocked) != 0 && cas(seen, reinterpret_cast<std::uintptr_t>(&m) | kLocked);
    if (queued) m.sleep();
    return queued;
  }

  [[nodiscard]] std::uintptr_t word() const { return key_.load(std::memory_order_acquire); }
  bool cas(std::uintptr_t seen, std::uintptr_t next) { return key_.compare_exchange_strong(seen, next); }

  std::atomic<std::uintptr_t> key_ = 0;
};

}  // namespace lock2::bench
