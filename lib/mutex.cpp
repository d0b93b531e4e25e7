#include "lib/mutex.hpp"

#include "lib/lock.hpp"
#include "lib/unlock.hpp"

static_assert(sizeof(lock2_mutex_t) <= 16);

int lock2::internal::lock_slow(lock2_mutex_t& mutex, const lock2_waiter_t* waiter, const Deadline& deadline) {
  return lock2(MutexGate(mutex), waiter, deadline);
}

void lock2_mutex_lock_slow(lock2_mutex_t* mutex) { lock2::internal::lock_slow(*mutex, nullptr, {}); }

bool lock2_mutex_trylock_slow(lock2_mutex_t* mutex) {
  using namespace lock2::internal;
  return MutexGate(*mutex).try_take(Rank::kAboveAll);
}

int lock2_mutex_wait_slow(lock2_mutex_t* mutex, const lock2_waiter_t* waiter, lock2_clock_t clock,
                          const timespec* deadline) {
  return lock2::internal::lock_slow(*mutex, waiter, {clock, deadline});
}

void lock2_mutex_unlock_slow(lock2_mutex_t* mutex) {
  using namespace lock2::internal;
  // An unlocked mutex has no owner to exclude the other users of its line, and nothing to release.
  if (load<kRelaxed>(mutex->word.key) == kLocked) unlock2(MutexGate(*mutex).list(), kLocked, kFree);
}
