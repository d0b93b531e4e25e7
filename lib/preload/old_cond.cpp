// The condition of programs linked before glibc 2.3.2, or with no symbol versions: one pointer, to a condition that
// its first wait allocates. glibc's init only clears the pointer, and stays.
#include <cstdlib>

#include "lib/preload/libc.hpp"
#include "platform/posix/posix.hpp"

namespace {

using namespace lock2::internal;

pthread_cond_t* target(void* const* old) { return static_cast<pthread_cond_t*>(load<kAcquire>(*old)); }

bool allocate(void** old) {
  if (target(old) != nullptr) return true;
  const lock2::platform::KeepErrno keep_errno;
  void* fresh = std::calloc(1, sizeof(pthread_cond_t));
  if (!cas<kAcqRel>(*old, nullptr, fresh)) std::free(fresh);
  return target(old) != nullptr;
}

}  // namespace

#define LOCK2_OLD_VERSION(name) asm(".symver old_" #name ", " #name "@GLIBC_2.2.5");

LOCK2_OLD_VERSION(pthread_cond_destroy)
LOCK2_EXPORT int old_pthread_cond_destroy(void** old) {
  if (target(old) != nullptr) pthread_cond_destroy(target(old));
  std::free(target(old));
  *old = nullptr;
  return 0;
}

LOCK2_OLD_VERSION(pthread_cond_signal)
LOCK2_EXPORT int old_pthread_cond_signal(void** old) {
  return target(old) == nullptr ? 0 : pthread_cond_signal(target(old));
}

LOCK2_OLD_VERSION(pthread_cond_broadcast)
LOCK2_EXPORT int old_pthread_cond_broadcast(void** old) {
  return target(old) == nullptr ? 0 : pthread_cond_broadcast(target(old));
}

LOCK2_OLD_VERSION(pthread_cond_wait)
LOCK2_EXPORT int old_pthread_cond_wait(void** old, pthread_mutex_t* mutex) {
  return allocate(old) ? pthread_cond_wait(target(old), mutex) : ENOMEM;
}

LOCK2_OLD_VERSION(pthread_cond_timedwait)
LOCK2_EXPORT int old_pthread_cond_timedwait(void** old, pthread_mutex_t* mutex, const timespec* time) {
  return allocate(old) ? pthread_cond_timedwait(target(old), mutex, time) : ENOMEM;
}
