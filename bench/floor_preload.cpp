// The floor as a library to preload, so that it is reached by the same calls as lock2's.
#include <pthread.h>

#include "bench/floor.hpp"

using lock2::bench::FloorMutex;

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  reinterpret_cast<FloorMutex*>(mutex)->lock();
  return 0;
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  reinterpret_cast<FloorMutex*>(mutex)->unlock();
  return 0;
}
