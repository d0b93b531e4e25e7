/* What the slow paths of this copy of the library have done since start-up. The fast paths count nothing. */
#ifndef LOCK2_COUNTERS_H
#define LOCK2_COUNTERS_H

#include <lock2/detail/base.h>

LOCK2_BEGIN_C

typedef struct lock2_counters {
  uint64_t contended_attempts;  /* Calls that had to wait for a lock, semaphore, latch, barrier or wait group. */
  uint64_t parks;               /* Times a waiter went to sleep. */
  uint64_t futile_wakeups;      /* Times a woken waiter slept again without the lock. */
  uint64_t successful_spins;    /* Spins that ended with the lock, or with the awaited event. */
  uint64_t failed_spins;        /* Spins that ran out. */
  uint64_t rescues;             /* Times a waiter got a mutex after its 4 ms safety timer woke it, not an unlock. */
  uint64_t notifications;       /* Waits ended by a signal, broadcast, notify or true predicate. */
  uint64_t empty_notifications; /* Monitor notifies that found no waiter. */
  uint64_t inflations;          /* Monitors that became fat. */
  uint64_t deflations;          /* Fat monitors whose records were reclaimed. */
  uint64_t revocations;         /* Monitor biases revoked. */
  uint64_t records_in_use;      /* Monitor records now attached: inflations less deflations. */
} lock2_counters_t;

/* Sums the counters. While other threads run, the fields are not from one instant. */
LOCK2_API lock2_counters_t lock2_counters_get(void);

LOCK2_END_C

#endif
