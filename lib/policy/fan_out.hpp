// After a broadcast, each waiter's unlock wakes the next. One such chain would leave the mutex idle during every
// wake-up, so the first waiter starts several.
#pragma once

#include "lib/thread_slot.hpp"

namespace lock2::internal {

// How many waiters the first unlock wakes. A small crowd wakes together, since each further round of wake-ups costs CPU
// time at light load.
inline std::uint32_t fan_out_for(std::uint32_t waiters) {
  return waiters <= limits::kSmallCrowd ? waiters : limits::kFanOut;
}

// For the first waiter, before it takes the mutex.
inline void ask_for_fan_out(std::uint32_t count) { this_thread_slot().fan_out.set(static_cast<std::uint8_t>(count)); }

// How many of a broadcast's waiters this thread's unlock is to wake.
inline unsigned take_fan_out() {
  const unsigned count = this_thread_slot().fan_out.get();
  ask_for_fan_out(0);
  return count != 0 ? count : 1;
}

}  // namespace lock2::internal
