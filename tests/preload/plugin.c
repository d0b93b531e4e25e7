/* Opened with RTLD_DEEPBIND, so that its calls are looked up in libc before the preload. */
#include <pthread.h>

int plugin_lock(pthread_mutex_t *mutex) { return pthread_mutex_lock(mutex); }

int plugin_signal(pthread_cond_t *cond) { return pthread_cond_signal(cond); }
