/* All that the tests know of a lock's bits. lib/mutex/key.hpp and lib/rwlock/rwlock.hpp define them. */
#ifndef LOCK2_TESTS_INTERNALS_H
#define LOCK2_TESTS_INTERNALS_H

#include <lock2/rwlock.h>

enum { KEY_SLEEPING = 0x02, KEY_STARVING = 0x10, KEY_WAS_READ = 0x1000, READERS_CLOSED = 0x01, ONE_READER = 0x100 };

/* The flag stays up after the last sleeper has given up, until the next unlock. */
static inline bool may_have_sleepers(const lock2_mutex_t *mutex) {
  return (lock2_atomic_load_u32(&mutex->key) & KEY_SLEEPING) != 0;
}

/* As if a sleeper had been woken in vain so often that the next release is kept for it. Every lock starts with its key,
 * which nobody may be changing. */
static inline void pretend_starving(void *lock) {
  const uint32_t key = lock2_atomic_load_u32((uint32_t *)lock);
  if ((key & KEY_SLEEPING) != 0) lock2_atomic_store_u32((uint32_t *)lock, key | KEY_STARVING);
}

/* The second half of an unlock that looked for waiters before they came, and whose store was slow to be seen. */
static inline void release_unseen(lock2_mutex_t *mutex) { lock2_atomic_store_u32(&mutex->key, 0); }

static inline bool has_awaiters(const lock2_mutex_t *mutex) { return lock2_atomic_load_u32(&mutex->key) >> 8 != 0; }

/* See lib/policy/tickets.hpp. */
static inline void pretend_spinner(lock2_mutex_t *mutex) { mutex->hints.tickets = 1U << 16; }

/* It leaves out the holds that are in the table. */
static inline uint32_t counted_readers(const lock2_rwlock_t *rwlock) {
  return (uint32_t)lock2_atomic_load_u64(&rwlock->readers) / ONE_READER;
}

/* As if readers had come and gone in every group of rows in use, so that the next writer scans them all. No other
 * thread may be running. */
static inline void pretend_past_readers(lock2_rwlock_t *rwlock) {
  rwlock->writers.key |= KEY_WAS_READ;
  rwlock->readers = (uint64_t)rwlock->swept << 32 | ((uint32_t)rwlock->readers & ~(uint32_t)READERS_CLOSED);
}

/* As if the table had had no room for that many holds. */
static inline void pretend_readers(lock2_rwlock_t *rwlock, uint32_t count) {
  rwlock->writers.key = KEY_WAS_READ;
  rwlock->readers = (uint64_t)count * ONE_READER;
  rwlock->untracked = count;
}

#endif
