// After a broadcast, each waiter's unlock wakes the next. One such chain would leave the mutex idle during every
// wake-up, so the first waiter starts several.
#pragma once

#include "lib/thread_slot.hpp"

namespace lock2::internal {

// For the first waiter, before it takes the mutex.
inline void ask_for_fan_out() { this_thread_slot().fans_out.set(true); }

// How many of a broadcast's waiters this thread's unlock is to wake.
inline unsigned take_fan_out() {
  Hint<bool>& fans_out = this_thread_slot().fans_out;
  if (!fans_out.get()) return 1;
  fans_out.set(false);
  return limits::kFanOut;
}

}  // namespace lock2::internal
