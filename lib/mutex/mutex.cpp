#include "lib/mutex/mutex.hpp"

#include <lock2/small_mutex.h>

#include "lib/await/awaiters.hpp"
#include "lib/events.hpp"
#include "lib/mutex/lock2.hpp"

static_assert(sizeof(lock2_mutex_t) == 16 && sizeof(lock2_small_mutex_t) == 4);

namespace lock2::internal {
namespace {

int wait(std::uint32_t& key, lock2_hints_t* hints, const lock2_waiter_t* waiter, const Deadline& deadline,
         std::uint32_t carried) {
  if (const int result = try_without_waiting(key, deadline, carried); result != EINPROGRESS) return result;
  const WaitEvent event(&key);
  const int error = LockWait(key, hints, waiter, deadline, carried).lock2();
  event.end(/*acquired=*/error == 0);
  return error;
}

}  // namespace

bool try_lock(std::uint32_t& key, Grace grace) {
  grace.spin_while([&key] { return Key::in(key).awaits_starving(); });
  return try_take(key, kReservations);
}

int try_without_waiting(std::uint32_t& key, const Deadline& deadline, std::uint32_t carried) {
  if (!deadline.is_valid() || deadline.has_passed())
    return try_lock(key) ? 0 : deadline.is_valid() ? ETIMEDOUT : EINVAL;
  // The fast path also fails on a free mutex whose key has other bits, which does not count as contention.
  const Key seen = Key::in(key);
  return seen.bits != 0 && seen.is_open_to(0) && seen.take(key, carried) ? 0 : EINPROGRESS;
}

int lock_slow(lock2_mutex_t& mutex, const lock2_waiter_t* waiter, const Deadline& deadline, std::uint32_t carried) {
  return wait(mutex.key, &mutex.hints, waiter, deadline, carried);
}

}  // namespace lock2::internal

bool lock2_key_try_slow(std::uint32_t* key) { return lock2::internal::try_lock(*key); }

void lock2_mutex_lock_slow(lock2_mutex_t* mutex) { lock2::internal::lock_slow(*mutex, nullptr, {}); }

int lock2_mutex_wait_slow(lock2_mutex_t* mutex, const lock2_waiter_t* waiter, lock2_clock_t clock,
                          const timespec* deadline) {
  return lock2::internal::lock_slow(*mutex, waiter, {clock, deadline});
}

void lock2_mutex_unlock_slow(lock2_mutex_t* mutex) {
  using namespace lock2::internal;
  const Key seen = Key::in(mutex->key);
  std::array<const std::uint32_t*, 2> called{};
  if (seen.has(kHeld) && seen.upper() != 0) {
    AwaiterList awaiters(mutex->key);
    called = {awaiters.call_one(/*is_fiber=*/false), awaiters.call_one(/*is_fiber=*/true)};
  }
  unlock2(mutex->key, &mutex->hints);
  for (const std::uint32_t* awaiter : called) {
    if (awaiter != nullptr) unpark(awaiter, kAll);
  }
}

int lock2_small_mutex_wait_slow(lock2_small_mutex_t* mutex, const lock2_waiter_t* waiter, lock2_clock_t clock,
                                const timespec* deadline) {
  return lock2::internal::wait(mutex->key, nullptr, waiter, {clock, deadline}, 0);
}

void lock2_small_mutex_unlock_slow(lock2_small_mutex_t* mutex) { lock2::internal::unlock2(mutex->key, nullptr); }
