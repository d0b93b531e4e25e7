// What the slow paths tell profilers: the program's own hooks, and `lock2 profile`.
#pragma once

#include <lock2/hooks.h>

#include <cstdint>

namespace lock2::internal {

// Linked copies of the library pass these numbers to `lock2 profile`, so they must not change.
enum class WaitKind : std::uint8_t {
  kLock,  // A mutex, rwlock or monitor.
  kSemaphore,
  kBarrier,  // Also a latch or a wait group.
  kCondition,
  kSpinLock,
  // Only `lock2 profile` itself sees these.
  kFutex,
  kYield,
  kJoin,
};

// One call that has to wait. It ends under the hooks that it began under. The program's hooks are not told of
// conditions.
class WaitEvent {
 public:
  explicit WaitEvent(const void* object, WaitKind kind = WaitKind::kLock);

  void end(bool acquired) const {
    own_.end(object_, acquired);
    profiler_.end(object_, acquired);
  }

  // Whether `lock2 profile` is following this wait.
  [[nodiscard]] bool is_profiled() const { return profiler_.token != 0; }

 private:
  struct Listener {
    void end(const void* object, bool acquired) const {
      if (hooks != nullptr && hooks->wait_end != nullptr) hooks->wait_end(hooks->context, object, token, acquired);
    }

    const lock2_hooks_t* hooks = nullptr;
    std::uint64_t token = 0;
  };

  const void* object_;
  Listener own_;
  Listener profiler_;
};

// An unlock wakes a waiter or has reserved the lock for one.
void report_contended_release(const void* lock);

}  // namespace lock2::internal
