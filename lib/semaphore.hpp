// The semaphore: a count of permits, on which waiters sleep, and a count of those waiters. They change together.
//
// Of the counted waiters, at least as many are awake as there are permits, or else all of them. A release keeps that so
// by waking one for each permit that it adds, until there are as many permits as waiters. A waiter that vanishes stays
// counted, which costs needless wake-up calls.
//
// A waiter that keeps losing its permit to running threads raises `hands_off` until it has one. Meanwhile the permits
// go to the sleepers, oldest first. It is a hint: a thread that a permit is kept from takes it after kGrace.
#pragma once

#include <lock2/semaphore.h>

#include <cerrno>

#include "lib/park/park.hpp"
#include "lib/policy/tuning.hpp"

namespace lock2::internal {

// One call that waits for a permit. Its steps are those of a LockWait.
class SemaphoreWait {
 public:
  SemaphoreWait(lock2_semaphore_t& semaphore, const lock2_waiter_t* waiter, const Deadline& deadline)
      : semaphore_(semaphore), deadline_(deadline), parking_(waiter) {}

  int acquire();

  int step();
  [[nodiscard]] Timeout timeout() const { return asleep_on_ == 0 ? deadline_.timeout() : deadline_.or_after(kGrace); }
  void woke(Sleep how);
  int give_up();

  Parking& parking() { return parking_; }

 private:
  bool try_to_end(bool gives_up);

  lock2_semaphore_t& semaphore_;
  Deadline deadline_;
  Parking parking_;
  std::uint32_t asleep_on_ = 0;  // The count of permits.
  unsigned losses_ = 0;
  bool is_counted_ = false;
  bool has_slept_ = false;
  bool ends_hand_off_ = false;
};

// As try_without_waiting for a mutex.
int try_without_waiting(lock2_semaphore_t& semaphore, const Deadline& deadline);

}  // namespace lock2::internal
