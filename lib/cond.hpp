// The condition variable. A waiter counts itself in before it unlocks the mutex, and never touches the condition
// again; a signaller is done with it before it wakes anybody. So it may be freed at any time after a signal, and a
// thread that stops or vanishes owns no part of it.
#pragma once

#include <lock2/cond.h>

#include "lib/core/park.hpp"
#include "lib/deadline.hpp"
#include "lib/relay.hpp"

namespace lock2::internal {

// One wait: construct it holding the mutex, unlock the mutex, spin, sleep if need be, and lock the mutex again.
// Then do the waiter's share of any Relay.
class CondWait {
 public:
  CondWait(lock2_cond_t& cond, const lock2_waiter_t* waiter);

  // Returns true if signalled.
  bool spin();

  // Returns true if signalled, false if the deadline came first.
  bool sleep(const Deadline& deadline);

  // For a thread on the futex back end that leaves the wait in any other way: passes on a signal that it may have got.
  void cancel();

  Relay& relay() { return relay_; }

 private:
  const std::uint32_t& signals_;
  std::uint32_t seen_ = 0;
  Nanos spin_time_ = 0;
  bool is_crowded_ = false;
  Parking parking_;
  Relay relay_;
};

}  // namespace lock2::internal
