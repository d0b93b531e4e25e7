/* Each lock's calls behind one interface. ways.c defines them. */
#ifndef LOCK2_TESTS_CALLS_H
#define LOCK2_TESTS_CALLS_H

#include <lock2/deadline.h>

/* One way to take a lock. Each function gets the lock's address. */
typedef struct way {
  void (*lock)(void *);
  bool (*trylock)(void *);
  int (*lock_until)(void *, lock2_clock_t, const struct timespec *);
  void (*unlock)(void *);
  void (*block)(void *); /* Takes the lock so that another thread's `lock` has to wait. */
  void (*unblock)(void *);
  bool shared; /* Several threads can hold it at once through `lock`. */
} way_t;

/* The first four members, from functions whose names start with `prefix`. */
#define CALLS(prefix) prefix##_lock, prefix##_trylock, prefix##_lock_until, prefix##_unlock

extern const way_t mutex_way, small_mutex_way, recursive_way, writer_way, reader_way, writer_behind_reader_way;

#endif
