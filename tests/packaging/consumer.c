/* A user's C program, with no threads of its own so that it builds anywhere. Each step needs the library. */
#ifdef SINGLE_HEADER
#include "lock2.h"
#else
#include <lock2/lock2.h>
#endif

#if LOCK2_VERSION < LOCK2_VERSION_OF(0, 2, 0) || LOCK2_VERSION >= LOCK2_VERSION_OF(LOCK2_VERSION_MAJOR + 1, 0, 0)
#error "versions do not compare"
#endif

#define REQUIRE(condition) ((condition) ? (void)0 : lock2_fatal("failed: " #condition))

static void use_locks(void) {
  static lock2_mutex_t mutex = LOCK2_MUTEX_INIT;
  static lock2_cond_t cond = LOCK2_COND_INIT;
  static lock2_rwlock_t rwlock = LOCK2_RWLOCK_INIT;
  static lock2_recursive_t recursive = LOCK2_RECURSIVE_INIT;
  const struct timespec soon = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, 5000000);

  lock2_mutex_lock(&mutex);
  REQUIRE(lock2_mutex_lock_until(&mutex, LOCK2_CLOCK_MONOTONIC, &soon) == ETIMEDOUT);
  REQUIRE(lock2_cond_wait_until(&cond, &mutex, LOCK2_CLOCK_MONOTONIC, &soon) == ETIMEDOUT);
  lock2_mutex_unlock(&mutex);
  REQUIRE(lock2_counters_get().contended_attempts != 0);

  lock2_rwlock_rdlock(&rwlock);
  REQUIRE(!lock2_rwlock_trywrlock(&rwlock));
  lock2_rwlock_rdunlock(&rwlock);
  REQUIRE(lock2_rwlock_trywrlock(&rwlock));

  REQUIRE(lock2_recursive_lock(&recursive) == 0 && lock2_recursive_lock(&recursive) == 0);
  REQUIRE(lock2_recursive_depth(&recursive) == 2);
}

/* MSVC has an implementation of its own for each width. */
#define USE_ATOMICS(suffix, T, first, second, delta)                                   \
  do {                                                                                 \
    T value = (first);                                                                 \
    REQUIRE(lock2_atomic_swap_##suffix(&value, second) == (first));                    \
    REQUIRE(!lock2_atomic_cas_##suffix(&value, first, first));                         \
    REQUIRE(lock2_atomic_compare_exchange_##suffix(&value, first, first) == (second)); \
    REQUIRE(lock2_atomic_cas_##suffix(&value, second, first));                         \
    REQUIRE(lock2_atomic_add_##suffix(&value, delta) == (second));                     \
    lock2_atomic_store_##suffix(&value, first);                                        \
    REQUIRE(lock2_atomic_load_##suffix(&value) == (first));                            \
    lock2_atomic_store_##suffix##_explicit(&value, second, LOCK2_RELEASE);             \
    REQUIRE(value == (second));                                                        \
  } while (0)

static void use_atomics(void) {
  static char bytes[4];
  USE_ATOMICS(u32, uint32_t, UINT32_MAX, 1U, 2U);
  USE_ATOMICS(i32, int32_t, 1, -2, -3);
  USE_ATOMICS(u64, uint64_t, UINT64_MAX, UINT64_C(1) << 40, (UINT64_C(1) << 40) + 1);
  USE_ATOMICS(i64, int64_t, INT64_MAX, INT64_MIN, 1);
  USE_ATOMICS(ptr, void *, bytes + 3, bytes + 1, -2);
}

int main(void) {
  use_locks();
  use_atomics();
  return 0;
}
