/* Conditional critical sections: waiting, with no condition variable, until the data under a mutex is as wanted.
 *
 * Each unlock tests the waiters' predicates, and wakes one whose predicate holds. So a predicate runs with the mutex
 * held, but on any thread and any number of times. It must depend only on what the mutex guards, change nothing, and
 * not wait. Waiters with the same predicate and argument share one test.
 *
 * A wait should end by returning or, for a thread on glibc, by longjmp or cancellation. The library cannot see another
 * way out, such as setcontext or destroying a suspended fiber. After one of those:
 *  - Any holder may still call the predicate, until it is true or the deadline has passed. All that it refers to must
 *    stay valid until then. A C++ callable itself may be destroyed if it is trivially copyable and takes at most
 *    LOCK2_CLOSURE_BYTES, because the library has a copy. The `argument` of a C call is never copied.
 *  - On glibc, a thread that passed no lock2_waiter_t must not call longjmp or pthread_exit, or be cancelled. glibc
 *    would run the abandoned wait's clean-up handler, as it would for pthread_cond_wait. */
#ifndef LOCK2_AWAIT_H
#define LOCK2_AWAIT_H

#include <lock2/mutex.h>

LOCK2_BEGIN_C

typedef bool (*lock2_predicate_t)(void *argument);

/* The most bytes of a predicate or a section that the library can keep a copy of. They are aligned to 16. */
#define LOCK2_CLOSURE_BYTES 96

/* The out-of-line half of the calls below. If `size` is not 0, the predicate gets a copy of that much of `argument`. */
LOCK2_API int lock2_mutex_await_slow(lock2_mutex_t *mutex, lock2_predicate_t predicate, void *argument, size_t size,
                                     const lock2_waiter_t *waiter, lock2_clock_t clock,
                                     const struct timespec *deadline);

/* One wait, after which the predicate may be false. Not part of the API. */
LOCK2_HELPER int lock2_mutex_await_once(lock2_mutex_t *mutex, lock2_predicate_t predicate, void *argument, size_t size,
                                        const lock2_waiter_t *waiter, lock2_clock_t clock,
                                        const struct timespec *deadline) {
  LOCK2_CHECK(lock2_key_is_held(&mutex->key), "await with an unlocked mutex");
  LOCK2_TSAN_DIVERT(waiter);
  LOCK2_TSAN_BEFORE_UNLOCK(mutex, 0);
  LOCK2_TSAN_AFTER_UNLOCK(mutex, 0);
  LOCK2_TSAN_BEFORE_LOCK(mutex, LOCK2_TSAN_BY(waiter));
  const int error = lock2_mutex_await_slow(mutex, predicate, argument, size, waiter, clock, deadline);
  LOCK2_TSAN_AFTER_LOCK(mutex, LOCK2_TSAN_BY(waiter), true);
  return error;
}

/* As lock2_mutex_await_until, but sleeps through `waiter` (null: blocks the thread). */
LOCK2_INLINE int lock2_mutex_await_with(lock2_mutex_t *mutex, lock2_predicate_t predicate, void *argument,
                                        const lock2_waiter_t *waiter, lock2_clock_t clock,
                                        const struct timespec *deadline) LOCK2_REQUIRES(mutex) {
  for (int error = 0; !predicate(argument);) {
    if (error != 0) return error;
    error = lock2_mutex_await_once(mutex, predicate, argument, 0, waiter, clock, deadline);
  }
  return 0;
}

/* Releases `mutex`, which the caller holds, until `predicate(argument)` is true. Returns 0 if it is, and otherwise
 * ETIMEDOUT or EINVAL (see deadline.h), always holding `mutex` again. */
LOCK2_INLINE int lock2_mutex_await_until(lock2_mutex_t *mutex, lock2_predicate_t predicate, void *argument,
                                         lock2_clock_t clock, const struct timespec *deadline) LOCK2_REQUIRES(mutex) {
  return lock2_mutex_await_with(mutex, predicate, argument, LOCK2_NULL, clock, deadline);
}

/* The same with no deadline. */
LOCK2_INLINE void lock2_mutex_await(lock2_mutex_t *mutex, lock2_predicate_t predicate, void *argument)
    LOCK2_REQUIRES(mutex) {
  (void)lock2_mutex_await_until(mutex, predicate, argument, LOCK2_CLOCK_MONOTONIC, LOCK2_NULL);
}

/* Waits until it holds `mutex` and `predicate(argument)` is true. */
LOCK2_INLINE void lock2_mutex_lock_when(lock2_mutex_t *mutex, lock2_predicate_t predicate, void *argument)
    LOCK2_ACQUIRES(mutex) {
  lock2_mutex_lock(mutex);
  lock2_mutex_await(mutex, predicate, argument);
}

LOCK2_END_C

#endif
