/* Tells ThreadSanitizer which locks a thread holds, for its lock-order reports. Not part of the API.
 *
 * The sanitizer insists that a mutex is unlocked by the thread that locked it, and remembers its order until it is
 * destroyed. lock2 promises neither. So the sanitizer is shown a proxy, which outlives the lock and can be cut loose
 * from it: the thread that held a proxy that was cut loose unlocks it at its next call, and it is destroyed before it
 * serves again. A lock whose proxy is taken goes unwatched, which can lose a report but not invent one.
 *
 * Callers have told the sanitizer to ignore them. */
#ifndef LOCK2_DETAIL_TSAN_ORDER_H
#define LOCK2_DETAIL_TSAN_ORDER_H

#include <lock2/detail/annotation.h>
#include <sanitizer/tsan_interface.h>

LOCK2_BEGIN_C

#define LOCK2_ORDER_PROXY_BITS 16
#define LOCK2_ORDER_RESETTING UINT32_MAX
#define LOCK2_ORDER_MAX_HOLDS 32 /* The sanitizer aborts when a thread holds 64 mutexes. */

typedef struct lock2_proxy {
  void *lock;       /* Null once cut loose. Set only while nobody else has a pin. */
  uint32_t pins;    /* Or LOCK2_ORDER_RESETTING. */
  uint32_t written; /* Whether the sanitizer has it locked for writing. */
} lock2_proxy_t;

typedef struct lock2_proxy_hold {
  void *lock;
  void *fiber;
  unsigned how;
} lock2_proxy_hold_t;

typedef struct lock2_proxy_holds {
  uint32_t busy; /* Keeps a signal handler out. */
  uint32_t count;
  lock2_proxy_hold_t all[LOCK2_ORDER_MAX_HOLDS];
} lock2_proxy_holds_t;

/* NOLINTBEGIN(misc-definitions-in-headers): weak, as a library built without the sanitizer cannot supply them. */
__attribute__((weak, visibility("default"))) lock2_proxy_t lock2_proxies[1U << LOCK2_ORDER_PROXY_BITS];
__attribute__((weak, visibility("default"))) __thread lock2_proxy_holds_t lock2_thread_holds;
/* NOLINTEND(misc-definitions-in-headers) */

/* Not inlined, so that a fiber that changes threads looks up its thread's holds anew. */
#ifdef __cplusplus
#define LOCK2_ORDER_CALL LOCK2_HELPER __attribute__((noinline, unused))
#else
#define LOCK2_ORDER_CALL static __attribute__((noinline, unused))
#endif

LOCK2_HELPER lock2_proxy_t *lock2_proxy_for(const void *lock) {
  return &lock2_proxies[lock2_spread(lock, LOCK2_ORDER_PROXY_BITS)];
}

LOCK2_HELPER bool lock2_proxy_serves(const void *lock) {
  return lock2_atomic_load_ptr(&lock2_proxy_for(lock)->lock) == lock;
}

LOCK2_HELPER void lock2_proxy_unpin(lock2_proxy_t *proxy) { (void)lock2_atomic_add_u32(&proxy->pins, UINT32_MAX); }

/* Returns null if the proxy is in use for another lock, or for this one's past. */
LOCK2_HELPER lock2_proxy_t *lock2_proxy_pin(void *lock) {
  lock2_proxy_t *proxy = lock2_proxy_for(lock);
  for (;;) {
    const uint32_t pins = lock2_atomic_load_u32(&proxy->pins);
    const bool serves = lock2_proxy_serves(lock);
    if (pins == LOCK2_ORDER_RESETTING || (!serves && pins != 0)) return LOCK2_NULL;
    if (!lock2_atomic_cas_u32(&proxy->pins, pins, serves ? pins + 1 : LOCK2_ORDER_RESETTING)) continue;
    if (!serves) {
      __tsan_mutex_destroy(proxy, 0);
      lock2_atomic_store_ptr(&proxy->lock, lock);
      lock2_atomic_store_u32(&proxy->pins, 1);
    }
    if (lock2_proxy_serves(lock)) return proxy;
    lock2_proxy_unpin(proxy);
  }
}

/* Unlocks the caller's proxies that were cut loose, and one hold of `unlocked`. Returns whether it had such a hold. */
LOCK2_HELPER bool lock2_proxy_drop(lock2_proxy_holds_t *holds, const void *unlocked) {
  bool found = false;
  for (uint32_t index = holds->count; index-- != 0;) {
    const lock2_proxy_hold_t hold = holds->all[index];
    if (hold.fiber != __tsan_get_current_fiber()) continue;
    if (lock2_proxy_serves(hold.lock)) {
      if (found || hold.lock != unlocked) continue;
      found = true;
    }
    lock2_proxy_t *proxy = lock2_proxy_for(hold.lock);
    (void)__tsan_mutex_pre_unlock(proxy, hold.how);
    __tsan_mutex_post_unlock(proxy, hold.how);
    lock2_atomic_store_u32(&proxy->written, 0);
    lock2_proxy_unpin(proxy);
    holds->all[index] = holds->all[--holds->count];
  }
  return found;
}

LOCK2_HELPER bool lock2_order_begin(void) { return lock2_atomic_swap_u32(&lock2_thread_holds.busy, 1) == 0; }

LOCK2_HELPER void lock2_order_end(void) { lock2_atomic_store_u32(&lock2_thread_holds.busy, 0); }

/* Forgets who holds `lock`, and the order in which it was taken. */
LOCK2_HELPER void lock2_order_forget(void *lock) {
  (void)lock2_atomic_cas_ptr(&lock2_proxy_for(lock)->lock, lock, LOCK2_NULL);
}

/* Before a wait that may never end, so that a deadlock is reported before it happens. */
LOCK2_ORDER_CALL void lock2_order_check(void *lock, unsigned how) {
  if (!lock2_order_begin()) return;
  (void)lock2_proxy_drop(&lock2_thread_holds, LOCK2_NULL);
  lock2_proxy_t *proxy = lock2_proxy_pin(lock);
  if (proxy != LOCK2_NULL) {
    __tsan_mutex_pre_lock(proxy, how);
    __tsan_mutex_post_lock(proxy, how | __tsan_mutex_try_lock_failed, 0);
    lock2_proxy_unpin(proxy);
  }
  lock2_order_end();
}

LOCK2_ORDER_CALL void lock2_order_hold(void *lock, unsigned how) {
  if (!lock2_order_begin()) return;
  lock2_proxy_holds_t *holds = &lock2_thread_holds;
  /* Then it was unlocked by code that has no annotations, or has proxies of its own. */
  if (lock2_atomic_load_u32(&lock2_proxy_for(lock)->written) != 0) lock2_order_forget(lock);
  (void)lock2_proxy_drop(holds, LOCK2_NULL);
  lock2_proxy_t *proxy = holds->count < LOCK2_ORDER_MAX_HOLDS ? lock2_proxy_pin(lock) : LOCK2_NULL;
  if (proxy != LOCK2_NULL) {
    const lock2_proxy_hold_t hold = {lock, __tsan_get_current_fiber(), how & __tsan_mutex_read_lock};
    __tsan_mutex_pre_lock(proxy, how | __tsan_mutex_try_lock);
    __tsan_mutex_post_lock(proxy, how, 0);
    lock2_atomic_store_u32(&proxy->written, hold.how == 0);
    holds->all[holds->count++] = hold;
  }
  lock2_order_end();
}

LOCK2_ORDER_CALL void lock2_order_release(void *lock) {
  const bool began = lock2_order_begin();
  if (!began || !lock2_proxy_drop(&lock2_thread_holds, lock)) lock2_order_forget(lock);
  if (began) lock2_order_end();
}

LOCK2_END_C

#endif
