#include "plugin.h"

plugin_t plugin = {
    .rdlock = lock2_rwlock_rdlock,
    .rdunlock = lock2_rwlock_rdunlock,
    .trywrlock = lock2_rwlock_trywrlock,
    .wrunlock = lock2_rwlock_wrunlock,
    .enter = lock2_monitor_enter,
    .wait_until = lock2_monitor_wait_until,
    .exit = lock2_monitor_exit,
    .deflate_idle = lock2_monitor_deflate_idle,
};
