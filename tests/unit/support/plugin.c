/* A plugin with a copy of the static library of its own. It also exports all of ways.h. */
#include "gathering.h"

thread_function_t *const attend_in_plugin = attend;
lock2_counters_t (*const counters_in_plugin)(void) = lock2_counters_get;
const uint32_t **const alerts_in_plugin = &lock2_alerts;
int (*const set_spin_in_plugin)(lock2_spin_t) = lock2_spin_set;
