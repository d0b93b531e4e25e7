// The mutex's calls without the public wrappers' debug check and sanitizer annotations.
#pragma once

#include <lock2/mutex.h>

#include "lib/deadline.hpp"
#include "lib/mutex/key.hpp"
#include "lib/policy/grace.hpp"

namespace lock2::internal {

// For a call that may not wait. Fails only if it finds the mutex held, but lets a starving waiter go first.
bool try_lock(std::uint32_t& key, Grace grace = {});

// For a mutex whose fast path has failed. Returns 0, ETIMEDOUT or EINVAL if the call need not or may not wait, and
// otherwise EINPROGRESS.
int try_without_waiting(std::uint32_t& key, const Deadline& deadline, std::uint32_t carried = 0);

// Returns 0 with the mutex, or ETIMEDOUT or EINVAL without it. `carried`: see LockWait.
int lock_slow(lock2_mutex_t& mutex, const lock2_waiter_t* waiter, const Deadline& deadline, std::uint32_t carried = 0);

inline void lock(lock2_mutex_t& mutex, const lock2_waiter_t* waiter = nullptr, std::uint32_t carried = 0) {
  if (!cas<kAcquire>(mutex.key, 0, kHeld | carried)) lock_slow(mutex, waiter, {}, carried);
}

inline void unlock(lock2_mutex_t& mutex) {
  if (!lock2_mutex_release(&mutex, 0)) lock2_mutex_unlock_slow(&mutex);
}

}  // namespace lock2::internal
