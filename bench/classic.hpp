// The algorithm of Go's lock2 and unlock2 before Go 1.24, as a baseline: one word holding a locked bit and a stack
// of waiters, a fixed spin for everybody, and a wake-up from every unlock that finds a sleeper.
#pragma once

#include "lib/atomic.hpp"
#include "platform/platform.hpp"

namespace lock2::bench {

class ClassicMutex {
 public:
  void lock() {
    if (!cas<internal::kAcquire>(0, kLocked)) lock_slow();
  }

  void unlock() {
    for (;;) {
      const std::uintptr_t seen = word();
      M* newest = reinterpret_cast<M*>(seen & ~kLocked);
      if (!cas<internal::kRelease>(seen, newest == nullptr ? 0 : newest->nextwaitm)) continue;
      if (newest != nullptr) platform::semawakeup(newest->sema);
      return;
    }
  }

 private:
  static constexpr std::uintptr_t kLocked = 1;
  static constexpr int kActiveSpin = 4;
  static constexpr int kActiveSpinPauses = 30;
  static constexpr int kPassiveSpin = 1;

  struct M {
    std::uintptr_t nextwaitm;
    platform::Sema sema;
  };

  void lock_slow() {
    static const int active_spin = platform::usable_cpus() > 1 ? kActiveSpin : 0;
    for (int round = 0;; ++round) {
      const std::uintptr_t seen = word();
      if ((seen & kLocked) == 0) {
        if (cas<internal::kAcquire>(seen, seen | kLocked)) return;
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
    platform::semacreate(m.sema);
    const bool queued =
        (seen & kLocked) != 0 && cas<internal::kRelease>(seen, reinterpret_cast<std::uintptr_t>(&m) | kLocked);
    while (queued && !platform::semasleep(m.sema, 0, {})) {
    }
    platform::semadestroy(m.sema);
    return queued;
  }

  [[nodiscard]] std::uintptr_t word() const {
    return reinterpret_cast<std::uintptr_t>(internal::load<internal::kAcquire>(key_));
  }

  template <internal::Order order>
  bool cas(std::uintptr_t seen, std::uintptr_t next) {
    return internal::cas<order>(key_, reinterpret_cast<void*>(seen), reinterpret_cast<void*>(next));
  }

  void* key_ = nullptr;
};

}  // namespace lock2::bench
