/* What code that is compiled with LOCK2_CHECKED does at each lock call: it keeps a list of the calling thread's holds,
 * and tells `lock2 check` if the program runs under it. Not part of the API. */
#ifndef LOCK2_DETAIL_CHECKED_H
#define LOCK2_DETAIL_CHECKED_H

#include <lock2/detail/annotation.h>
#include <lock2/detail/note.h>

LOCK2_BEGIN_C

#define LOCK2_CHECKED_NEW 0U
#define LOCK2_CHECKED_ASKS 1U
#define LOCK2_CHECKED_GOT 2U
#define LOCK2_CHECKED_GAVE_UP 3U
#define LOCK2_CHECKED_RELEASES 4U
#define LOCK2_CHECKED_KEEPS_READ 5U /* The upgradable lock becomes a plain read lock. */

#ifdef __ELF__
/* `lock2 check` preloads a definition; otherwise its address is null. */
__attribute__((weak, visibility("default"))) void lock2_preloaded_checker(unsigned event, const void *lock,
                                                                          unsigned how);
#endif

#ifdef LOCK2_CHECKED

#define LOCK2_CHECKED_MAX_HOLDS 64
#define LOCK2_CHECKED_LOOSE_BITS 10

typedef struct lock2_checked_holds {
  uint32_t count;
  uintptr_t all[LOCK2_CHECKED_MAX_HOLDS]; /* A lock's address, plus LOCK2_HOW_READ if it is shared. */
} lock2_checked_holds_t;

/* These are weak, as the library is the same for every build and cannot supply them. The list is reached by a call, so
 * that a fiber that changes threads looks it up anew. */
#ifdef _MSC_VER
#define LOCK2_CHECKED_GLOBAL __declspec(selectany)
#define LOCK2_CHECKED_THREAD __declspec(thread)
#define LOCK2_CHECKED_CALL static __declspec(noinline)
#else
#define LOCK2_CHECKED_GLOBAL __attribute__((weak, visibility("default")))
#define LOCK2_CHECKED_THREAD __thread
#define LOCK2_CHECKED_CALL __attribute__((weak, noinline))
#endif

/* NOLINTBEGIN(misc-definitions-in-headers) */
LOCK2_CHECKED_GLOBAL LOCK2_CHECKED_THREAD lock2_checked_holds_t lock2_checked_holds = {0, {0}};

/* The holds that are in no list, a fiber's or one too many, counted by a hash of the lock's address. */
LOCK2_CHECKED_GLOBAL uint32_t lock2_checked_loose[1U << LOCK2_CHECKED_LOOSE_BITS] = {0};

LOCK2_CHECKED_CALL lock2_checked_holds_t *lock2_checked_own_holds(void);
LOCK2_CHECKED_CALL lock2_checked_holds_t *lock2_checked_own_holds(void) { return &lock2_checked_holds; }

#ifdef __ELF__
/* `lock2 check` finds this by its note, and sets it to lock2_preloaded_checker. */
__attribute__((weak, used, visibility("hidden"))) void (*lock2_noted_checker)(unsigned, const void *,
                                                                              unsigned) = LOCK2_NULL;
__asm__(LOCK2_NOTE(LOCK2_NOTE_CHECKER, "lock2_noted_checker - ."));
#endif
/* NOLINTEND(misc-definitions-in-headers) */

LOCK2_HELPER uint32_t *lock2_checked_loose_count(const void *lock) {
  return &lock2_checked_loose[lock2_spread(lock, LOCK2_CHECKED_LOOSE_BITS)];
}

LOCK2_HELPER uintptr_t lock2_checked_entry(const void *lock, unsigned how) {
  return (uintptr_t)lock + (how & LOCK2_HOW_READ);
}

/* Null if the calling thread's list has no such hold. */
LOCK2_HELPER uintptr_t *lock2_checked_find(const void *lock, unsigned how) {
  lock2_checked_holds_t *holds = lock2_checked_own_holds();
  for (uint32_t index = holds->count; index-- != 0;) {
    if (holds->all[index] == lock2_checked_entry(lock, how)) return &holds->all[index];
  }
  return LOCK2_NULL;
}

/* False only if the calling thread surely does not hold `lock`: for reading if `how` is LOCK2_HOW_READ, and alone if
 * it is 0. It can be wrongly true for a lock that a fiber holds, or that another thread has unlocked for the caller. */
LOCK2_HELPER bool lock2_checked_may_hold(const void *lock, unsigned how) {
  return lock2_checked_find(lock, how) != LOCK2_NULL || lock2_atomic_load_u32(lock2_checked_loose_count(lock)) != 0;
}

LOCK2_HELPER void lock2_checked_tell(unsigned event, const void *lock, unsigned how) {
#ifdef __ELF__
  void (*checker)(unsigned, const void *, unsigned) = lock2_noted_checker;
#ifdef __PIC__
  if (checker == LOCK2_NULL) checker = lock2_preloaded_checker;
#endif
  if (checker != LOCK2_NULL) checker(event, lock, how);
#else
  (void)event, (void)lock, (void)how;
#endif
}

LOCK2_HELPER void lock2_checked_after_lock(const void *lock, unsigned how, bool acquired) {
  lock2_checked_tell(acquired ? LOCK2_CHECKED_GOT : LOCK2_CHECKED_GAVE_UP, lock, how);
  if (!acquired) return;
  lock2_checked_holds_t *holds = lock2_checked_own_holds();
  const bool by_thread = (how & LOCK2_HOW_FIBER) == 0;
  /* An exclusive hold is listed already if another thread undid the last one. */
  if (by_thread && (how & LOCK2_HOW_READ) == 0 && lock2_checked_find(lock, how) != LOCK2_NULL) return;
  if (by_thread && holds->count < LOCK2_CHECKED_MAX_HOLDS) {
    uintptr_t *entry = &holds->all[holds->count++];
    LOCK2_COMPILER_FENCE(); /* A signal handler's holds go after this one. */
    *entry = lock2_checked_entry(lock, how);
  } else {
    (void)lock2_atomic_add_u32(lock2_checked_loose_count(lock), 1);
  }
}

LOCK2_HELPER void lock2_checked_before_unlock(const void *lock, unsigned how) {
  lock2_checked_tell(LOCK2_CHECKED_RELEASES, lock, how);
  uintptr_t *entry = lock2_checked_find(lock, how);
  if (entry != LOCK2_NULL) {
    lock2_checked_holds_t *holds = lock2_checked_own_holds();
    *entry = holds->all[holds->count - 1];
    LOCK2_COMPILER_FENCE();
    holds->count--;
    return;
  }
  uint32_t *loose = lock2_checked_loose_count(lock);
  for (uint32_t seen; (seen = lock2_atomic_load_u32(loose)) != 0;) {
    if (lock2_atomic_cas_u32(loose, seen, seen - 1)) return;
  }
}

#endif

LOCK2_END_C

#endif
