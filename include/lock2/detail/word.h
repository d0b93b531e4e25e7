/* The words that start every lock, and the steps on them that are inlined. lib/core/word.hpp defines every bit.
 * Not part of the API. */
#ifndef LOCK2_DETAIL_WORD_H
#define LOCK2_DETAIL_WORD_H

#include <lock2/atomic.h>
#include <lock2/detail/thread.h>

LOCK2_BEGIN_C

typedef struct LOCK2_ALIGNED(8) lock2_word {
  uint32_t key;
  uint32_t flags;
  uint32_t waiters;
  uint32_t pace;
} lock2_word_t;

#define LOCK2_WORD_INIT \
  { 0, 0, 0, 0 }

#define LOCK2_KEY_FREE 0U
#define LOCK2_KEY_LOCKED 1U
#define LOCK2_FLAGS_FOR_UNLOCK 0x7fU
#define LOCK2_FLAG_USED 0x80U /* For annotated builds, which tell a new lock by its lack. */

/* Counts of the waiters that have gone to sleep, one on each cache line, for the locks whose addresses hash there.
 * Null until the library has started. */
#define LOCK2_PARKINGS_BITS 6
#define LOCK2_PARKINGS_STRIDE 16
#ifdef _WIN32 /* Importing data would need a different declaration for the DLL. */
LOCK2_API const uint32_t *lock2_parkings_slow(void);
#define LOCK2_PARKINGS lock2_parkings_slow()
#else
extern LOCK2_API const uint32_t *lock2_parkings;
#define LOCK2_PARKINGS lock2_parkings
#endif

LOCK2_API void lock2_word_wake_missed(const lock2_word_t *word);

LOCK2_HELPER size_t lock2_word_parkings_index(const void *word) {
  return (size_t)((uint32_t)(uintptr_t)word * 0x9e3779b1U >> (32 - LOCK2_PARKINGS_BITS)) * LOCK2_PARKINGS_STRIDE;
}

/* The low byte of the key, which says who holds the lock. */
LOCK2_HELPER unsigned char *lock2_word_key8(const lock2_word_t *word) {
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
  return (unsigned char *)&word->key + 3;
#else
  return (unsigned char *)&word->key;
#endif
}

LOCK2_ATOMIC_INLINE uint32_t lock2_word_holder(const lock2_word_t *word) {
  return (unsigned char)LOCK2_PRIMITIVE_LOAD(u8, lock2_word_key8(word), LOCK2_RELAXED);
}

/* The speculative CAS, from free to locked. */
LOCK2_ATOMIC_INLINE bool lock2_word_cas(lock2_word_t *word, int order) {
  unsigned char expected = LOCK2_KEY_FREE;
  return LOCK2_PRIMITIVE_CAS(u8, lock2_word_key8(word), &expected, LOCK2_KEY_LOCKED, order);
}

/* The same, but as in glibc a process with one thread pays for no atomic instruction. */
LOCK2_ATOMIC_INLINE bool lock2_word_acquire(lock2_word_t *word) {
  if (!LOCK2_SINGLE_THREADED()) return lock2_word_cas(word, LOCK2_ACQUIRE);
  if (lock2_word_holder(word) != LOCK2_KEY_FREE) return false;
  LOCK2_PRIMITIVE_STORE(u8, lock2_word_key8(word), LOCK2_KEY_LOCKED, LOCK2_RELAXED);
  LOCK2_COMPILER_FENCE();
  return true;
}

/* Frees the lock with a plain store. Returns whether `parkings` has moved on from `seen`, which the caller read
 * before it looked for waiters: if so, one may have gone to sleep unseen. */
LOCK2_ATOMIC_INLINE bool lock2_word_store_free(lock2_word_t *word, const uint32_t *parkings, uint32_t seen) {
  LOCK2_PRIMITIVE_STORE(u8, lock2_word_key8(word), LOCK2_KEY_FREE, LOCK2_RELEASE);
  LOCK2_COMPILER_FENCE();
  return lock2_atomic_load_u32_explicit(parkings, LOCK2_RELAXED) != seen;
}

/* Releases an exclusive hold, unless a waiter needs attention. */
LOCK2_ATOMIC_INLINE bool lock2_word_release(lock2_word_t *word) {
  const uint32_t *parkings = LOCK2_PARKINGS;
  if (LOCK2_UNLIKELY(parkings == LOCK2_NULL)) return false;
  parkings += lock2_word_parkings_index(word);
  const uint32_t seen = lock2_atomic_load_u32_explicit(parkings, LOCK2_ACQUIRE);
  const uint32_t flags = lock2_atomic_load_u32_explicit(&word->flags, LOCK2_RELAXED);
  if (LOCK2_UNLIKELY((flags & LOCK2_FLAGS_FOR_UNLOCK) != 0)) return false;
  if (LOCK2_UNLIKELY(lock2_word_store_free(word, parkings, seen))) lock2_word_wake_missed(word);
  return true;
}

/* Aborts with `message` unless a bit of `held` is set in the key. Like assert, off under NDEBUG. */
LOCK2_ATOMIC_INLINE void lock2_word_check(const lock2_word_t *word, uint32_t held, const char *message) {
#ifdef NDEBUG
  (void)word;
  (void)held;
  (void)message;
#else
  if (LOCK2_UNLIKELY((lock2_word_holder(word) & held) == 0)) lock2_fatal(message);
#endif
}

LOCK2_END_C

#endif
