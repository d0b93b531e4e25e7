/* Built without LOCK2_CHECKED. */
#include <lock2/mutex.h>

void enter(lock2_mutex_t *mutex) { lock2_mutex_lock(mutex); }
