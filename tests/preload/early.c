/* An allocator that locks, and a constructor that is linked to run before the preload's. */
#include <pthread.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
/* NOLINTEND(bugprone-reserved-identifier) */

pthread_mutex_t locked_early = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_mutex_t heap = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static __thread int is_inside __attribute__((tls_model("initial-exec")));

static void pass_heap_lock(void) {
  if (is_inside++ != 0 || pthread_mutex_lock(&heap) != 0 || pthread_mutex_unlock(&heap) != 0) abort();
  is_inside--;
}

void *malloc(size_t size) {
  pass_heap_lock();
  return __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size) {
  pass_heap_lock();
  return __libc_calloc(nmemb, size);
}

__attribute__((constructor)) static void lock_early(void) {
  void *volatile memory = malloc(1);
  free(memory);
  if (pthread_mutex_lock(&locked_early) != 0) abort();
}
