// What the slow paths tell a profiler's hooks.
#pragma once

#include <lock2/hooks.h>

namespace lock2::internal {

// One lock call that has to wait. It ends under the hooks that it began under.
class WaitEvent {
 public:
  explicit WaitEvent(const void* lock);

  void end(bool acquired) const {
    if (hooks_ != nullptr && hooks_->wait_end != nullptr) hooks_->wait_end(hooks_->context, lock_, token_, acquired);
  }

 private:
  const void* lock_;
  const lock2_hooks_t* hooks_;
  uint64_t token_ = 0;
};

// An unlock wakes a waiter or has reserved the lock for one.
void report_contended_release(const void* lock);

}  // namespace lock2::internal
