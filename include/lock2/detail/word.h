/* The two words that start a mutex or rwlock, and the steps on them that are inlined. lib/lock_word.hpp defines
 * every bit. Not part of the API. */
#ifndef LOCK2_DETAIL_WORD_H
#define LOCK2_DETAIL_WORD_H

#include <lock2/atomic.h>
#include <lock2/detail/thread.h>

typedef struct LOCK2_ALIGNED(8) lock2_word {
  uint32_t key;
  uint32_t flags;
} lock2_word_t;

#define LOCK2_KEY_FREE 0U
#define LOCK2_KEY_LOCKED 1U
#define LOCK2_FLAGS_FOR_UNLOCK 0x9fU /* Some waiter wants a wake-up, a hand-off or a CPU. */

/* Moves the key from `seen` to `next`. As in glibc, a process with one thread pays for no atomic instruction. */
LOCK2_ATOMIC_INLINE bool lock2_word_move(lock2_word_t *word, uint32_t seen, uint32_t next, int order) {
  if (!LOCK2_SINGLE_THREADED()) return lock2_atomic_cas_u32_explicit(&word->key, seen, next, order);
  if (lock2_atomic_load_u32_explicit(&word->key, LOCK2_RELAXED) != seen) return false;
  lock2_atomic_store_u32_explicit(&word->key, next, LOCK2_RELAXED);
  LOCK2_COMPILER_FENCE();
  return true;
}

/* Whether an unlock may skip the slow path. The strict test build releases only there. */
LOCK2_ATOMIC_INLINE bool lock2_word_is_quiet(const lock2_word_t *word) {
#ifdef LOCK2_TEST_STRICT_UNLOCK
  (void)word;
  return false;
#else
  return (lock2_atomic_load_u32_explicit(&word->flags, LOCK2_RELAXED) & LOCK2_FLAGS_FOR_UNLOCK) == 0;
#endif
}

/* Releases an exclusive hold with a plain store, unless a waiter needs attention. */
LOCK2_ATOMIC_INLINE bool lock2_word_release(lock2_word_t *word) {
  if (LOCK2_UNLIKELY(!lock2_word_is_quiet(word))) return false;
  lock2_atomic_store_u32_explicit(&word->key, LOCK2_KEY_FREE, LOCK2_RELEASE);
  return true;
}

/* Aborts with `message` unless a bit of `held` is set in the key. Like assert, off under NDEBUG. */
LOCK2_ATOMIC_INLINE void lock2_word_check(const lock2_word_t *word, uint32_t held, const char *message) {
#ifdef NDEBUG
  (void)word;
  (void)held;
  (void)message;
#else
  if (LOCK2_UNLIKELY((lock2_atomic_load_u32_explicit(&word->key, LOCK2_RELAXED) & held) == 0)) lock2_fatal(message);
#endif
}

#endif
