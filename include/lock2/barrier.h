/* The barrier, as in C++20. A phase ends when a fixed number of arrivals have been made, and the next begins at once.
 * It needs no destroy call: it may be freed once every wait has returned, even while the last arrival is still
 * returning. More arrivals than a phase expects abort with a message, as does any at a zeroed barrier. */
#ifndef LOCK2_BARRIER_H
#define LOCK2_BARRIER_H

#include <lock2/detail/phase.h>

LOCK2_BEGIN_C

typedef struct lock2_barrier {
  lock2_phase_t phase;
  uint32_t expected;
} lock2_barrier_t;

#define LOCK2_BARRIER_MAX 0x7fffffff

/* A constant initialiser, for up to LOCK2_BARRIER_MAX arrivals in each phase. */
#define LOCK2_BARRIER_INIT(expected) \
  { {0, (uint32_t)(expected)}, (uint32_t)(expected) }

typedef struct lock2_arrival {
  uint32_t phase;
  bool is_last; /* It ended the phase. */
} lock2_arrival_t;

/* The out-of-line halves of the calls below. */
LOCK2_API lock2_arrival_t lock2_barrier_arrive_slow(lock2_barrier_t *barrier, uint32_t count);
LOCK2_API void lock2_barrier_advance_slow(lock2_barrier_t *barrier, uint32_t phase);
LOCK2_API int lock2_barrier_wait_slow(lock2_barrier_t *barrier, uint32_t phase, const lock2_waiter_t *waiter,
                                      lock2_clock_t clock, const struct timespec *deadline);

/* Makes `count` arrivals, at least one, and does not wait. If they are the phase's last, it calls
 * `completion(argument)`, unless that is null, before any wait ends. */
LOCK2_INLINE lock2_arrival_t lock2_barrier_arrive(lock2_barrier_t *barrier, uint32_t count, void (*completion)(void *),
                                                  void *argument) {
  LOCK2_TSAN_BEFORE_GIVE(&barrier->expected);
  const lock2_arrival_t arrival = lock2_barrier_arrive_slow(barrier, count);
  LOCK2_TSAN_AFTER_TAKE(&barrier->expected, arrival.is_last);
  if (!arrival.is_last) return arrival;
  if (completion != LOCK2_NULL) completion(argument);
  LOCK2_TSAN_BEFORE_GIVE(barrier);
  lock2_barrier_advance_slow(barrier, arrival.phase);
  LOCK2_TSAN_AFTER_GIVE(barrier);
  return arrival;
}

/* Makes one arrival as lock2_barrier_arrive does, and has later phases expect one fewer. */
LOCK2_INLINE void lock2_barrier_arrive_and_drop(lock2_barrier_t *barrier, void (*completion)(void *), void *argument) {
  (void)lock2_atomic_add_u32_explicit(&barrier->expected, UINT32_MAX, LOCK2_RELAXED);
  (void)lock2_barrier_arrive(barrier, 1, completion, argument);
}

/* As lock2_barrier_wait_until, but sleeps through `waiter` (null: blocks the thread). */
LOCK2_INLINE int lock2_barrier_wait_with(lock2_barrier_t *barrier, lock2_arrival_t arrival,
                                         const lock2_waiter_t *waiter, lock2_clock_t clock,
                                         const struct timespec *deadline) {
  if (arrival.is_last) return 0;
  LOCK2_TSAN_DIVERT(waiter);
  LOCK2_TSAN_BEFORE_TAKE(barrier);
  const int error = lock2_barrier_wait_slow(barrier, arrival.phase, waiter, clock, deadline);
  LOCK2_TSAN_AFTER_TAKE(barrier, error == 0);
  return error;
}

/* Returns 0 once the phase of `arrival` has ended, or ETIMEDOUT or EINVAL (see deadline.h). After an error the arrival
 * still counts, and can be waited for again. */
LOCK2_INLINE int lock2_barrier_wait_until(lock2_barrier_t *barrier, lock2_arrival_t arrival, lock2_clock_t clock,
                                          const struct timespec *deadline) {
  return lock2_barrier_wait_with(barrier, arrival, LOCK2_NULL, clock, deadline);
}

/* Waits until the phase of `arrival` has ended. */
LOCK2_INLINE void lock2_barrier_wait(lock2_barrier_t *barrier, lock2_arrival_t arrival) {
  (void)lock2_barrier_wait_until(barrier, arrival, LOCK2_CLOCK_MONOTONIC, LOCK2_NULL);
}

/* Arrives and waits. Returns true to one caller in each phase. */
LOCK2_INLINE bool lock2_barrier_arrive_and_wait(lock2_barrier_t *barrier) {
  const lock2_arrival_t arrival = lock2_barrier_arrive(barrier, 1, LOCK2_NULL, LOCK2_NULL);
  lock2_barrier_wait(barrier, arrival);
  return arrival.is_last;
}

LOCK2_END_C

#endif
