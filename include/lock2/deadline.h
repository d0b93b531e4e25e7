/* Deadlines. Every call that can time out takes a clock and an absolute time on it; a null time means never.
 * Such a call returns ETIMEDOUT once the time has passed, and EINVAL for an unknown clock or for nanoseconds
 * outside 0 to 999,999,999. A free lock is taken even if the deadline is past or invalid. */
#ifndef LOCK2_DEADLINE_H
#define LOCK2_DEADLINE_H

#include <errno.h>
#include <lock2/detail/base.h>
#include <time.h>

LOCK2_BEGIN_C

typedef int lock2_clock_t;
enum lock2_clock_name {
  LOCK2_CLOCK_REALTIME = 0, /* The wall clock. A wait follows changes to it. */
  LOCK2_CLOCK_MONOTONIC = 1
};

/* The time on `clock`, `nanoseconds` from now. */
LOCK2_API struct timespec lock2_deadline_after(lock2_clock_t clock, int64_t nanoseconds);

LOCK2_END_C

#endif
