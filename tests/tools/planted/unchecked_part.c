/* One file without LOCK2_CHECKED in a program that has it. A macro picks the lock call that it makes, if any. */
#include <lock2/lock2.h>

#if defined(WITH_mutex)
void use(lock2_mutex_t *mutex) { lock2_mutex_lock(mutex); }
#elif defined(WITH_monitor)
void use(lock2_monitor_t *monitor) { lock2_monitor_enter(monitor); }
#elif defined(WITH_section)
void use(lock2_mutex_t *mutex, lock2_section_t section) { lock2_mutex_run(mutex, section, NULL); }
#endif
