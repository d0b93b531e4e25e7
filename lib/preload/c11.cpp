// C11's mtx_* and cnd_*. glibc's are its pthread objects too, but reach them by internal calls.
#include <threads.h>

#include <cerrno>

#include "lib/preload/libc.hpp"

namespace {

pthread_mutex_t* posix(mtx_t* mutex) { return reinterpret_cast<pthread_mutex_t*>(mutex); }
pthread_cond_t* posix(cnd_t* cond) { return reinterpret_cast<pthread_cond_t*>(cond); }

int result_of(int error) {
  if (error == 0) return thrd_success;
  if (error == EBUSY) return thrd_busy;
  return error == ETIMEDOUT ? thrd_timedout : thrd_error;
}

}  // namespace

LOCK2_EXPORT int mtx_init(mtx_t* mutex, int type) {
  const bool recursive = (type & ~mtx_timed) == mtx_recursive;
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_settype(&attributes, recursive ? PTHREAD_MUTEX_RECURSIVE : PTHREAD_MUTEX_NORMAL);
  return result_of(pthread_mutex_init(posix(mutex), &attributes));
}

LOCK2_EXPORT void mtx_destroy(mtx_t* mutex) { pthread_mutex_destroy(posix(mutex)); }

LOCK2_EXPORT int mtx_lock(mtx_t* mutex) { return result_of(pthread_mutex_lock(posix(mutex))); }

LOCK2_EXPORT int mtx_trylock(mtx_t* mutex) { return result_of(pthread_mutex_trylock(posix(mutex))); }

LOCK2_EXPORT int mtx_timedlock(mtx_t* mutex, const timespec* time_point) {
  return result_of(pthread_mutex_timedlock(posix(mutex), time_point));
}

LOCK2_EXPORT int mtx_unlock(mtx_t* mutex) { return result_of(pthread_mutex_unlock(posix(mutex))); }

LOCK2_EXPORT int cnd_init(cnd_t* cond) { return result_of(pthread_cond_init(posix(cond), nullptr)); }

LOCK2_EXPORT void cnd_destroy(cnd_t* cond) { pthread_cond_destroy(posix(cond)); }

LOCK2_EXPORT int cnd_signal(cnd_t* cond) { return result_of(pthread_cond_signal(posix(cond))); }

LOCK2_EXPORT int cnd_broadcast(cnd_t* cond) { return result_of(pthread_cond_broadcast(posix(cond))); }

LOCK2_EXPORT int cnd_wait(cnd_t* cond, mtx_t* mutex) { return result_of(pthread_cond_wait(posix(cond), posix(mutex))); }

LOCK2_EXPORT int cnd_timedwait(cnd_t* cond, mtx_t* mutex, const timespec* time_point) {
  return result_of(pthread_cond_timedwait(posix(cond), posix(mutex), time_point));
}
