#pragma once

#include "platform/platform.hpp"

namespace lock2::internal {

// Holds off asynchronous cancellation for a scope. Not for a fiber, which may leave the scope on another thread.
class NoCancel {
 public:
  explicit NoCancel(bool on_thread = true)
      : on_thread_(on_thread), previous_(on_thread ? platform::defer_cancellation() : 0) {}
  NoCancel(const NoCancel&) = delete;
  NoCancel& operator=(const NoCancel&) = delete;
  // A pending cancellation unwinds from here.
  ~NoCancel() noexcept(false) {
    if (on_thread_) platform::resume_cancellation(previous_);
  }

 private:
  bool on_thread_;
  int previous_;
};

}  // namespace lock2::internal
