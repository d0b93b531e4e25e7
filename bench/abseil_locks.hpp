// Abseil's locks, behind the standard's member names.
#pragma once

#include <absl/base/call_once.h>
#include <absl/synchronization/mutex.h>

namespace lock2::bench {

struct Abseil {
  static constexpr const char* kName = "abseil";
  // Debian's build checks for deadlocks by default, which would flatter every rival.
  static inline const bool kUnchecked = (absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore), true);
  struct Mutex {
    void lock() { raw.Lock(); }
    bool try_lock() { return raw.TryLock(); }
    void unlock() { raw.Unlock(); }
    void lock_shared() { raw.ReaderLock(); }
    void unlock_shared() { raw.ReaderUnlock(); }
    void lock_when(const auto& ready) { raw.LockWhen(absl::Condition(&ready)); }
    absl::Mutex raw;
  };
  struct Cond {
    void wait(Mutex& mutex) { raw.Wait(&mutex.raw); }
    void notify_one() { raw.Signal(); }
    void notify_all() { raw.SignalAll(); }
    absl::CondVar raw;
  };
  using RwLock = Mutex;
  struct Once {
    void call() {
      absl::call_once(raw, [] {});
    }
    absl::once_flag raw;
  };
};

}  // namespace lock2::bench
