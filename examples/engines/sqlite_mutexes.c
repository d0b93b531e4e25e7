#include "sqlite_mutexes.h"

#include <lock2/recursive.h>
#include <sqlite3.h>
#include <stdlib.h>

/* SQLite allows every kind to be recursive, and knowing the owner makes its debug build's assertions exact. */
struct sqlite3_mutex {
  lock2_recursive_t lock;
};

/* SQLite's static mutexes get a cache line each, because every thread takes the allocator's. There is room for kinds
 * that SQLite may add. */
enum { STATIC_KINDS = 32 };
static struct { _Alignas(64) sqlite3_mutex mutex; } statics[STATIC_KINDS];

static int nothing_to_do(void) { return SQLITE_OK; }

static sqlite3_mutex *mutex_alloc(int kind) {
  if (kind != SQLITE_MUTEX_FAST && kind != SQLITE_MUTEX_RECURSIVE) {
    return kind >= 0 && kind < STATIC_KINDS ? &statics[kind].mutex : NULL;
  }
  /* Not sqlite3_malloc, which would call back into the initialisation that is asking for this mutex. */
  return calloc(1, sizeof(sqlite3_mutex));
}

static void mutex_free(sqlite3_mutex *mutex) { free(mutex); }
static void mutex_enter(sqlite3_mutex *mutex) { lock2_recursive_lock(&mutex->lock); }
static int mutex_try(sqlite3_mutex *mutex) { return lock2_recursive_trylock(&mutex->lock) ? SQLITE_OK : SQLITE_BUSY; }
static void mutex_leave(sqlite3_mutex *mutex) { lock2_recursive_unlock(&mutex->lock); }
static int mutex_held(sqlite3_mutex *mutex) { return lock2_recursive_held(&mutex->lock); }
static int mutex_not_held(sqlite3_mutex *mutex) { return !lock2_recursive_held(&mutex->lock); }

int sqlite_use_lock2(void) {
  const sqlite3_mutex_methods methods = {
      .xMutexInit = nothing_to_do,
      .xMutexEnd = nothing_to_do,
      .xMutexAlloc = mutex_alloc,
      .xMutexFree = mutex_free,
      .xMutexEnter = mutex_enter,
      .xMutexTry = mutex_try,
      .xMutexLeave = mutex_leave,
      .xMutexHeld = mutex_held,
      .xMutexNotheld = mutex_not_held,
  };
  return sqlite3_config(SQLITE_CONFIG_MUTEX, &methods);
}
