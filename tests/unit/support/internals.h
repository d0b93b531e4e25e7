/* All that the tests know of a lock's bits. lib/core/word.hpp defines them. */
#ifndef LOCK2_TESTS_INTERNALS_H
#define LOCK2_TESTS_INTERNALS_H

#include <lock2/rwlock.h>

/* It leaves out readers. */
static inline uint32_t sleepers_of(const lock2_word_t *word) {
  return lock2_atomic_load_u32_explicit(&word->waiters, LOCK2_RELAXED) >> 10 & 0x7fff;
}

/* The second half of an unlock that looked for waiters before they came, and whose store was slow to be seen. */
static inline void release_unseen(lock2_word_t *word) {
  __atomic_store_n(lock2_word_key8(word), LOCK2_KEY_FREE, __ATOMIC_RELEASE);
}

static inline bool is_biased(const lock2_rwlock_t *rwlock) {
  return (lock2_word_holder(&rwlock->word) & LOCK2_KEY_BIASED) != 0;
}

static inline bool has_waiters(const lock2_rwlock_t *rwlock) {
  const uint32_t flags = lock2_atomic_load_u32_explicit(&rwlock->word.flags, LOCK2_RELAXED);
  return (flags & LOCK2_FLAGS_FOR_UNLOCK & ~LOCK2_FLAG_CONTENDED) != 0;
}

/* It leaves out holds through slots. */
static inline uint32_t counted_readers(const lock2_rwlock_t *rwlock) {
  return lock2_atomic_load_u32_explicit(&rwlock->word.flags, LOCK2_RELAXED) / LOCK2_FLAG_READER;
}

static inline void pretend_readers(lock2_rwlock_t *rwlock, uint32_t count) {
  rwlock->word.key = LOCK2_KEY_SHARED;
  rwlock->word.flags = count * LOCK2_FLAG_READER;
}

/* Makes the caller's read hold look like another thread's, so that its next ones count as overlaps. */
static inline void disown_read_hold(lock2_rwlock_t *rwlock) {
  if (lock2_rwlock_is_first_reader(rwlock)) lock2_rwlock_set_first_reader(rwlock, 0);
}

#endif
