#include <lock2/cond_any.h>

#include "lib/cond.hpp"

int lock2_cond_wait_any_slow(lock2_cond_t* cond, void (*unlock)(void*), void* argument, const lock2_waiter_t* waiter,
                             lock2_clock_t clock, const timespec* deadline) {
  using namespace lock2::internal;
  const Deadline until(clock, deadline);
  if (!until.is_valid()) {
    unlock(argument);
    return EINVAL;
  }
  CondWait wait(*cond, waiter);
  unlock(argument);
  const bool signalled = wait.spin() || wait.sleep(until);
  // The caller's lock is unknown here, so the share cannot wait until that is had.
  if (Relay relay(cond); relay.take_share()) relay.wake_share();
  return signalled ? 0 : ETIMEDOUT;
}
