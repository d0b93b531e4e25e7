// pthread's spin locks stay glibc's, so the preload never sees them. They reach the checker as linked mutexes do.
#include <lock2/detail/checked.h>
#include <pthread.h>

#include "tools/record/next.hpp"
#include "tools/record/session.hpp"

namespace {

LOCK2_NEXT(pthread_spin_init, int(pthread_spinlock_t*, int))
LOCK2_NEXT(pthread_spin_lock, int(pthread_spinlock_t*))
LOCK2_NEXT(pthread_spin_trylock, int(pthread_spinlock_t*))
LOCK2_NEXT(pthread_spin_unlock, int(pthread_spinlock_t*))

void tell(unsigned event, pthread_spinlock_t* lock) { lock2_preloaded_checker(event, const_cast<int*>(lock), 0); }

int tell_result(pthread_spinlock_t* lock, int error) {
  tell(error == 0 ? LOCK2_CHECKED_GOT : LOCK2_CHECKED_GAVE_UP, lock);
  return error;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

LOCK2_RECORDER_EXPORT int pthread_spin_init(pthread_spinlock_t* lock, int sharing) noexcept {
  tell(LOCK2_CHECKED_NEW, lock);
  return next_pthread_spin_init(lock, sharing);
}

LOCK2_RECORDER_EXPORT int pthread_spin_lock(pthread_spinlock_t* lock) noexcept {
  tell(LOCK2_CHECKED_ASKS, lock);
  return tell_result(lock, next_pthread_spin_lock(lock));
}

LOCK2_RECORDER_EXPORT int pthread_spin_trylock(pthread_spinlock_t* lock) noexcept {
  return tell_result(lock, next_pthread_spin_trylock(lock));
}

LOCK2_RECORDER_EXPORT int pthread_spin_unlock(pthread_spinlock_t* lock) noexcept {
  tell(LOCK2_CHECKED_RELEASES, lock);
  return next_pthread_spin_unlock(lock);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
