// The condition variable. A waiter counts itself in before it unlocks the mutex, and never touches the condition
// again; a signaller is done with it before it wakes anybody. So it may be freed at any time after a signal, and a
// thread that stops or vanishes owns no part of it.
#pragma once

#include <lock2/cond.h>

#include "lib/events.hpp"
#include "lib/mutex/mutex.hpp"
#include "lib/park/park.hpp"

namespace lock2::internal {

// One waiter's part in a condition. See wait_on, which takes these steps.
class CondWait {
 public:
  // `key` is that of the mutex to which a broadcast may move this waiter, or null.
  CondWait(lock2_cond_t& cond, const std::uint32_t* key, const lock2_waiter_t* waiter, const Deadline& deadline);

  // Returns true if signalled.
  bool spin();

  // Returns kWoken or kChanged if signalled, and otherwise kTimedOut or kInterrupted.
  Sleep sleep(Timeout timeout, FutexSleep futexsleep = platform::futexsleep);

  // Returns false if the wait has timed out, and had no signal.
  bool end(Sleep how);

  // For a thread on the futex back end that leaves the wait in any other way: passes on a signal that it may have got.
  void cancel();

  // The flags to lock the mutex with. A waiter that has slept may have been woken from the mutex's queue, or have
  // others waiting for it there.
  [[nodiscard]] std::uint32_t carried() const {
    return may_be_in_crowd_ && is_requeue_target(crowd_of(key_)) ? kCrowd : 0;
  }

 private:
  const std::uint32_t& signals_;
  const std::uint32_t* key_;
  Parking parking_;
  std::uint32_t seen_ = 0;
  bool may_be_in_crowd_ = false;
  bool is_first_ = false;
  bool has_slept_ = false;
};

// What wait_on needs of the caller's lock. This one is a lock2_mutex_t, and the others derive from it or copy its form.
struct PlainLock {
  [[nodiscard]] const std::uint32_t* key() const { return &mutex.key; }

  // An error ends the wait, with the lock as it was.
  [[nodiscard]] int release() const {
    unlock(mutex);
    return 0;
  }

  // An error outranks the wait's own result.
  [[nodiscard]] int retake(std::uint32_t carried) const {
    lock(mutex, waiter, carried);
    return 0;
  }

  lock2_mutex_t& mutex;
  const lock2_waiter_t* waiter;
};

// The part of a wait between the release and the retaking. Returns true if signalled.
template <class SleepOnce>
bool spin_or(SleepOnce sleep_once, CondWait& wait, const Deadline& deadline) {
  if (wait.spin()) return true;
  Sleep how = Sleep::kInterrupted;
  while (how == Sleep::kInterrupted) how = sleep_once(wait, deadline);
  return wait.end(how);
}

inline bool spin_or_sleep(CondWait& wait, const Deadline& deadline) {
  return spin_or([](CondWait& own, const Deadline& until) { return own.sleep(until.timeout()); }, wait, deadline);
}

// A whole wait, with a valid deadline. Returns 0, ETIMEDOUT or the lock's error. `block` is as spin_or_sleep.
template <class Lock, class Block>
int wait_on(lock2_cond_t& cond, const Lock& lock, const lock2_waiter_t* waiter, const Deadline& deadline, Block block) {
  if (deadline.has_passed()) {
    int error = lock.release();
    if (error == 0) error = lock.retake(0);
    return error != 0 ? error : ETIMEDOUT;
  }
  CondWait wait(cond, lock.key(), waiter, deadline);
  if (const int error = lock.release(); error != 0) {
    wait.cancel();
    return error;
  }
  const WaitEvent event(&cond, WaitKind::kCondition);
  const bool signalled = block(wait, deadline);
  event.end(signalled);
  const int error = lock.retake(wait.carried());
  return error != 0 ? error : signalled ? 0 : ETIMEDOUT;
}

}  // namespace lock2::internal
