/* A library that wraps a lock function and passes the calls on, as tracers do. */
#include <dlfcn.h>
#include <pthread.h>

int wrapped_calls;
static int (*next)(pthread_mutex_t *);

__attribute__((constructor)) static void find_next(void) {
  next = (int (*)(pthread_mutex_t *))dlsym(RTLD_NEXT, "pthread_mutex_trylock");
}

int pthread_mutex_trylock(pthread_mutex_t *mutex) {
  __atomic_add_fetch(&wrapped_calls, 1, __ATOMIC_RELAXED);
  return next(mutex);
}
