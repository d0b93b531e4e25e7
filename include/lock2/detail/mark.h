/* A monitor's one word, its mark, and the steps on it that are inlined. Not part of the API.
 *
 *   tag  state     the other bits
 *   0    fresh     none. The first thread to enter makes it biased, or else thin. It is never fresh again.
 *   1    thin      the owner's lock2_thread_self (56 bits; 0: unlocked) and its re-entries (5 bits). Changed by CAS.
 *   2    biased    the address of a thread's lock2_bias_t.
 *   3    revoking  the same. That thread may still be inside, but cannot come in anew.
 *   4    fat       the address of a record: a recursive mutex, a condition, and the name (address) of its monitor.
 *
 * Biases and records are never unmapped, so a mark that is out of date can always be followed.
 *
 * Bias. The biased thread enters without writing the mark. It notes the monitor in a "hold", a slot of its own bias,
 * and then reads the mark again. A revoker marks the monitor revoking, sets the hold's `watched`, makes every thread
 * pass a memory barrier, and reads the hold. So at least one of the two sees the other. If the thread is outside, the
 * mark becomes unlocked, and otherwise fat. Anybody may repeat those steps, so nobody waits for a revoker. After a
 * burst of revocations the bias is suspended: its thread uses a fence of its own and biases nothing new, and a revoker
 * that finds it outside skips the barrier.
 *
 * Inflation. A contender locks a record's mutex on the holder's behalf, leaves the old mark in the record as
 * `displaced`, swaps the record in, and waits for that mutex like anybody else. The holder adopts the record at its
 * next step. A biased holder that has read the mark already leaves without noticing. It may not read the mark after
 * that, since the monitor may be freed, but it sees `watched` and looks through the records instead. Every contender
 * looks at the hold too, and whoever clears `displaced` unlocks the mutex.
 *
 * Deflation. A thread that waits for a fat monitor, or in it, "pins" its record by raising a count. A record is
 * attached only with no pin on it, and detached only with no pin and its mutex free. Detaching does not touch the
 * monitor: a fat mark whose record is detached or has another name means unlocked. The next thread to enter rewrites
 * that mark under a pin, so the record cannot have come back to this monitor in between. A thread that finds the mutex
 * free locks it with no pin, and checks afterwards that the record is still the monitor's. */
#ifndef LOCK2_DETAIL_MARK_H
#define LOCK2_DETAIL_MARK_H

#include <lock2/atomic.h>
#include <lock2/detail/thread.h>

LOCK2_BEGIN_C

#define LOCK2_MARK_TAG 7U
#define LOCK2_MARK_FRESH 0U
#define LOCK2_MARK_THIN 1U
#define LOCK2_MARK_BIASED 2U
#define LOCK2_MARK_REVOKING 3U
#define LOCK2_MARK_FAT 4U
#define LOCK2_MARK_OWNER_SHIFT 8
#define LOCK2_MARK_MAX_REENTRIES 0xffffffU
#define LOCK2_BIAS_HOLD_BITS 7

typedef struct lock2_hold {
  void *mark;         /* The monitor that the thread is inside, or null. Only that thread writes it, */
  uint32_t reentries; /* and this. */
  uint32_t watched;   /* A contender may have locked a record for it. If not, this only costs a search. */
} lock2_hold_t;

typedef struct lock2_bias {
  uintptr_t thread;    /* Constant. A later thread with the same identity inherits the bias. */
  uint32_t suspension; /* 0 while the inline entry may be used. */
  lock2_hold_t holds[1U << LOCK2_BIAS_HOLD_BITS];
} lock2_bias_t;

LOCK2_API void lock2_bias_leave_slow(lock2_bias_t *bias, lock2_hold_t *hold);

LOCK2_HELPER uint64_t lock2_mark_thin(uintptr_t owner) {
  return (uint64_t)owner << LOCK2_MARK_OWNER_SHIFT | LOCK2_MARK_THIN;
}

/* The one hold in which `bias` can note the monitor at `mark`. */
LOCK2_HELPER lock2_hold_t *lock2_bias_hold(lock2_bias_t *bias, const void *mark) {
  return &bias->holds[(uint64_t)(uintptr_t)mark * UINT64_C(0x9e3779b97f4a7c15) >> (64 - LOCK2_BIAS_HOLD_BITS)];
}

LOCK2_ATOMIC_INLINE void lock2_bias_leave(lock2_bias_t *bias, lock2_hold_t *hold) {
  lock2_atomic_store_ptr_explicit(&hold->mark, LOCK2_NULL, LOCK2_RELEASE);
  LOCK2_COMPILER_FENCE();
  if (LOCK2_UNLIKELY(lock2_atomic_load_u32_explicit(&hold->watched, LOCK2_RELAXED) != 0)) {
    lock2_bias_leave_slow(bias, hold);
  }
}

/* Counts one more entry, unless that is too many. */
LOCK2_ATOMIC_INLINE bool lock2_reentries_up(uint32_t *reentries) {
  const uint32_t seen = lock2_atomic_load_u32_explicit(reentries, LOCK2_RELAXED);
  if (LOCK2_UNLIKELY(seen == LOCK2_MARK_MAX_REENTRIES)) return false;
  lock2_atomic_store_u32_explicit(reentries, seen + 1, LOCK2_RELAXED);
  return true;
}

/* Counts one entry less, unless it is the outermost. */
LOCK2_ATOMIC_INLINE bool lock2_reentries_down(uint32_t *reentries) {
  const uint32_t seen = lock2_atomic_load_u32_explicit(reentries, LOCK2_RELAXED);
  if (LOCK2_LIKELY(seen == 0)) return false;
  lock2_atomic_store_u32_explicit(reentries, seen - 1, LOCK2_RELAXED);
  return true;
}

/* Enters a monitor that is biased to the caller, or thin and unlocked. Returns false for all else. */
LOCK2_ATOMIC_INLINE bool lock2_mark_enter(uint64_t *mark) {
  const uint64_t seen = lock2_atomic_load_u64_explicit(mark, LOCK2_ACQUIRE);
  const uintptr_t self = lock2_thread_self();
  if (LOCK2_UNLIKELY(((seen - LOCK2_MARK_BIASED) & LOCK2_MARK_TAG) != 0)) {
    return seen == LOCK2_MARK_THIN &&
           lock2_atomic_cas_u64_explicit(mark, LOCK2_MARK_THIN, lock2_mark_thin(self), LOCK2_ACQUIRE);
  }
  lock2_bias_t *bias = (lock2_bias_t *)(uintptr_t)(seen - LOCK2_MARK_BIASED);
  if (LOCK2_UNLIKELY(bias->thread != self)) return false;
  lock2_hold_t *hold = lock2_bias_hold(bias, mark);
  const void *held = lock2_atomic_load_ptr_explicit(&hold->mark, LOCK2_RELAXED);
  if (LOCK2_UNLIKELY(held != LOCK2_NULL)) return held == mark && lock2_reentries_up(&hold->reentries);
  /* Release: a revoker may take this store as the proof that the hold's previous monitor was left. */
  lock2_atomic_store_ptr_explicit(&hold->mark, mark, LOCK2_RELEASE);
  LOCK2_COMPILER_FENCE();
  if (LOCK2_LIKELY(lock2_atomic_load_u32_explicit(&bias->suspension, LOCK2_RELAXED) == 0 &&
                   lock2_atomic_load_u64_explicit(mark, LOCK2_RELAXED) == seen)) {
    LOCK2_COMPILER_FENCE();
    return true;
  }
  lock2_bias_leave(bias, hold);
  return false;
}

/* Exits a monitor that the caller holds by its bias, or thin and once. Returns false for all else. */
LOCK2_ATOMIC_INLINE bool lock2_mark_exit(uint64_t *mark) {
  const uint64_t seen = lock2_atomic_load_u64_explicit(mark, LOCK2_ACQUIRE);
  const uintptr_t self = lock2_thread_self();
  if (LOCK2_UNLIKELY(((seen - LOCK2_MARK_BIASED) & LOCK2_MARK_TAG) != 0)) {
    return seen == lock2_mark_thin(self) && lock2_atomic_cas_u64_explicit(mark, seen, LOCK2_MARK_THIN, LOCK2_RELEASE);
  }
  lock2_bias_t *bias = (lock2_bias_t *)(uintptr_t)(seen - LOCK2_MARK_BIASED);
  lock2_hold_t *hold = lock2_bias_hold(bias, mark);
  if (LOCK2_UNLIKELY(bias->thread != self || lock2_atomic_load_ptr_explicit(&hold->mark, LOCK2_RELAXED) != mark)) {
    return false;
  }
  if (!lock2_reentries_down(&hold->reentries)) lock2_bias_leave(bias, hold);
  return true;
}

LOCK2_END_C

#endif
