/* Running code in another thread's signal handler. POSIX only. */
#ifndef LOCK2_TESTS_INTERRUPT_H
#define LOCK2_TESTS_INTERRUPT_H

#include <lock2/atomic.h>
#include <signal.h>

#include "support.h"

typedef struct interruption {
  thread_function_t *function;
  void *argument;
} interruption_t;

static void *pending_interruption;

static inline void take_interruption(int signal) {
  (void)signal;
  const int saved = errno;
  const interruption_t interruption = *(interruption_t *)lock2_atomic_load_ptr(&pending_interruption);
  lock2_atomic_store_ptr(&pending_interruption, NULL);
  interruption.function(interruption.argument);
  errno = saved;
}

/* Returns once `thread` is in a handler that calls `function`. System calls that it interrupts fail with EINTR. */
static inline void interrupt(pthread_t thread, thread_function_t *function, void *argument) {
  interruption_t interruption = {function, argument};
  const struct sigaction action = {.sa_handler = take_interruption};
  CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
  lock2_atomic_store_ptr(&pending_interruption, &interruption);
  CHECK(pthread_kill(thread, SIGUSR1) == 0);
  AWAIT(lock2_atomic_load_ptr(&pending_interruption) == NULL);
}

#endif
