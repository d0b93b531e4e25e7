// Under lock2 check, pthread's spin locks stay glibc's. They reach the checker as linked mutexes do.
#include <lock2/detail/checked.h>
#include <pthread.h>

#include "lib/preload/libc.hpp"
#include "tools/record/session.hpp"

namespace {

using lock2::preload::started_libc;

void tell(unsigned event, pthread_spinlock_t* lock) { lock2_preloaded_checker(event, const_cast<int*>(lock), 0); }

int tell_result(pthread_spinlock_t* lock, int error) {
  tell(error == 0 ? LOCK2_CHECKED_GOT : LOCK2_CHECKED_GAVE_UP, lock);
  return error;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

LOCK2_RECORDER_EXPORT int pthread_spin_init(pthread_spinlock_t* lock, int sharing) noexcept {
  tell(LOCK2_CHECKED_NEW, lock);
  return started_libc().pthread_spin_init(lock, sharing);
}

LOCK2_RECORDER_EXPORT int pthread_spin_lock(pthread_spinlock_t* lock) noexcept {
  tell(LOCK2_CHECKED_ASKS, lock);
  return tell_result(lock, started_libc().pthread_spin_lock(lock));
}

LOCK2_RECORDER_EXPORT int pthread_spin_trylock(pthread_spinlock_t* lock) noexcept {
  return tell_result(lock, started_libc().pthread_spin_trylock(lock));
}

LOCK2_RECORDER_EXPORT int pthread_spin_unlock(pthread_spinlock_t* lock) noexcept {
  tell(LOCK2_CHECKED_RELEASES, lock);
  return started_libc().pthread_spin_unlock(lock);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
