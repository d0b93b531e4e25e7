#include "plugin.h"

const plugin_t plugin = {
    lock2_mutex_lock,      lock2_mutex_unlock,  lock2_cond_wait,        lock2_cond_broadcast,  lock2_rwlock_rdlock,
    lock2_rwlock_rdunlock, lock2_rwlock_wrlock, lock2_rwlock_trywrlock, lock2_rwlock_wrunlock, lock2_counters_get,
};
