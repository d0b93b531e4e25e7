/* Sleeps on the pthread back end while pthread_cond_init fails, as it does on a BSD that is out of memory. */
#include <errno.h>
#include <lock2/lock2.h>

/* Linked with --wrap=pthread_cond_init. NOLINTNEXTLINE(bugprone-reserved-identifier) */
int __wrap_pthread_cond_init(void) { return ENOMEM; }

int main(void) LOCK2_UNCHECKED {
  lock2_mutex_t mutex = LOCK2_MUTEX_INIT;
  const struct timespec deadline = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, 1000000000);
  lock2_mutex_lock(&mutex);
  return lock2_mutex_lock_until(&mutex, LOCK2_CLOCK_MONOTONIC, &deadline);
}
