/* What the annotations for ThreadSanitizer and for LOCK2_CHECKED both need to know of a lock call. Not part of the
 * API. */
#ifndef LOCK2_DETAIL_ANNOTATION_H
#define LOCK2_DETAIL_ANNOTATION_H

#include <lock2/detail/key.h>

/* `how` combines these. */
#define LOCK2_HOW_READ 1U
#define LOCK2_HOW_TRY 2U   /* The call can give up. */
#define LOCK2_HOW_FIBER 4U /* A fiber takes the lock, so no thread holds it. */
#define LOCK2_HOW_RWLOCK 8U
#define LOCK2_HOW_MONITOR 16U
#define LOCK2_HOW_UPGRADABLE 32U /* With LOCK2_HOW_READ: the upgradable lock. */
#define LOCK2_HOW_UPGRADE 64U    /* A step of an upgrade, during which the caller keeps the upgradable lock. */

struct lock2_rwlock;
struct lock2_monitor;

/* The bits of `how` that follow from the lock's type. */
#ifdef __cplusplus
extern "C++" {
constexpr unsigned lock2_how_of(const void *) { return 0; }
constexpr unsigned lock2_how_of(const struct lock2_rwlock *) { return LOCK2_HOW_RWLOCK; }
constexpr unsigned lock2_how_of(const struct lock2_monitor *) { return LOCK2_HOW_MONITOR; }
}
#define LOCK2_HOW_OF(lock) lock2_how_of(lock)
#else
#define LOCK2_HOW_OF(lock) \
  _Generic((lock), struct lock2_rwlock * : LOCK2_HOW_RWLOCK, struct lock2_monitor * : LOCK2_HOW_MONITOR, default : 0U)
#endif

LOCK2_BEGIN_C

/* An index of `bits` bits for a lock's address. */
LOCK2_HELPER size_t lock2_spread(const void *lock, unsigned bits) {
  return (size_t)((uintptr_t)lock * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits));
}

/* There is no init or destroy call, so a new lock at an old address is told by its zeros. */
LOCK2_HELPER bool lock2_is_new(void *lock, unsigned how) {
  if ((how & LOCK2_HOW_MONITOR) != 0) return lock2_atomic_load_u64_explicit((uint64_t *)lock, LOCK2_RELAXED) == 0;
  return (lock2_atomic_load_u32((uint32_t *)lock) & LOCK2_KEY_USED) == 0;
}

/* Every other lock starts with a mutex's key. A monitor needs no mark: it loses its zeros when it is first entered. */
LOCK2_HELPER void lock2_mark_as_used(void *lock, unsigned how) {
  while ((how & LOCK2_HOW_MONITOR) == 0 && lock2_is_new(lock, how)) {
    const uint32_t seen = lock2_atomic_load_u32((uint32_t *)lock);
    (void)lock2_atomic_cas_u32((uint32_t *)lock, seen, seen | LOCK2_KEY_USED);
  }
}

LOCK2_END_C

#endif
