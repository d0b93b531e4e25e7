/* What the plugin exports, as `plugin`. */
#ifndef LOCK2_TESTS_RELOAD_PLUGIN_H
#define LOCK2_TESTS_RELOAD_PLUGIN_H

#include <lock2/monitor.h>
#include <lock2/rwlock.h>

typedef struct plugin {
  void (*rdlock)(lock2_rwlock_t *);
  void (*rdunlock)(lock2_rwlock_t *);
  bool (*trywrlock)(lock2_rwlock_t *);
  void (*wrunlock)(lock2_rwlock_t *);
  int (*enter)(lock2_monitor_t *);
  int (*wait_until)(lock2_monitor_t *, lock2_clock_t, const struct timespec *);
  int (*exit)(lock2_monitor_t *);
  size_t (*deflate_idle)(void);
  bool is_used; /* For the host, to see that it was really unloaded. */
} plugin_t;

#endif
