/* How long a waiter spins before it sleeps. The default is 16 us. The library's other spins are in
 * proportion to that time: docs/api.md lists them. A thread whose recent spins have failed skips some.
 *
 * One schedule serves all locks of this copy of the library. At start-up it is read from the variable LOCK2_SPIN. */
#ifndef LOCK2_SPIN_H
#define LOCK2_SPIN_H

#include <lock2/detail/base.h>

LOCK2_BEGIN_C

/* Set either `nanoseconds`, or `rounds` and `pauses`. All zero turns spinning off. The last three fields apply only to
 * threads that wait for a mutex or a rwlock. */
typedef struct lock2_spin {
  uint32_t nanoseconds; /* Spin by time. At most 1,000,000. */
  uint32_t rounds;      /* Spin by count, as Go does: this many looks at the lock, at most 1,000, */
  uint32_t pauses;      /* with this many pause instructions before each, at most 1,000. */
  uint32_t yields;      /* Then give up the CPU this many times, at most 100. */
} lock2_spin_t;

/* The schedule in force. */
LOCK2_API lock2_spin_t lock2_spin_get(void);

/* Changes the schedule, at any time. Returns 0, or EINVAL and changes nothing if it breaks a rule above. */
LOCK2_API int lock2_spin_set(lock2_spin_t schedule);

/* Reads a value of LOCK2_SPIN: "default", "go" (4x30+1), "off", a time such as "5us" or "800ns", or ROUNDSxPAUSES;
 * the last two may end in +YIELDS. Case and blanks between the parts do not matter, and no text at all means
 * "default". Returns 0, or EINVAL and leaves `schedule` alone. */
LOCK2_API int lock2_spin_parse(const char *text, lock2_spin_t *schedule);

LOCK2_END_C

#endif
