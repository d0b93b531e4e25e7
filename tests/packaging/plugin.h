/* What a plugin exports, as `plugin`: the calls of its own copy of the library. */
#ifndef LOCK2_TESTS_PLUGIN_H
#define LOCK2_TESTS_PLUGIN_H

#include <lock2/lock2.h>

typedef struct plugin {
  void (*lock)(lock2_mutex_t *);
  void (*unlock)(lock2_mutex_t *);
  void (*wait)(lock2_cond_t *, lock2_mutex_t *);
  void (*broadcast)(lock2_cond_t *);
  void (*rdlock)(lock2_rwlock_t *);
  void (*rdunlock)(lock2_rwlock_t *);
  void (*wrlock)(lock2_rwlock_t *);
  bool (*trywrlock)(lock2_rwlock_t *);
  void (*wrunlock)(lock2_rwlock_t *);
  lock2_counters_t (*counters)(void);
} plugin_t;

#endif
