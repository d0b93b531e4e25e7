/* Atomic operations on plain 32-bit and 64-bit integers and pointers, the same from C and C++.
 *
 * With SUFFIX one of u32, i32, u64, i64 and ptr, and T its type (void * for ptr):
 *
 *   T    lock2_atomic_load_SUFFIX(const T *at)
 *   void lock2_atomic_store_SUFFIX(T *at, T value)
 *   T    lock2_atomic_swap_SUFFIX(T *at, T value)                        returns the old value
 *   T    lock2_atomic_add_SUFFIX(T *at, T delta)                         returns the new value; wraps around
 *   bool lock2_atomic_cas_SUFFIX(T *at, T expected, T value)             returns whether it stored
 *   T    lock2_atomic_compare_exchange_SUFFIX(T *at, T expected, T value)  returns the value it saw
 *
 * A pointer's delta is a ptrdiff_t count of bytes. All are sequentially consistent, and none fails spuriously.
 * Each has a form ending in _explicit, whose last argument is a memory order. `at` must be aligned to the size
 * of T. */
#ifndef LOCK2_ATOMIC_H
#define LOCK2_ATOMIC_H

/* The memory orders of C11, with the values that GCC and Clang give them. */
#define LOCK2_RELAXED 0
#define LOCK2_ACQUIRE 2
#define LOCK2_RELEASE 3
#define LOCK2_ACQ_REL 4
#define LOCK2_SEQ_CST 5

#include <lock2/detail/primitives.h>

/* NOLINTBEGIN(bugprone-macro-parentheses, readability-non-const-parameter): T is a type; builtins write to `at`. */
#define LOCK2_DEFINE_ATOMICS(suffix, bits, T, Delta)                                                               \
  LOCK2_ATOMIC_INLINE T lock2_atomic_load_##suffix##_explicit(T const *at, int order) {                            \
    return (T)LOCK2_PRIMITIVE_LOAD(bits, at, order);                                                               \
  }                                                                                                                \
  LOCK2_ATOMIC_INLINE void lock2_atomic_store_##suffix##_explicit(T *at, T value, int order) {                     \
    LOCK2_PRIMITIVE_STORE(bits, at, value, order);                                                                 \
  }                                                                                                                \
  LOCK2_ATOMIC_INLINE T lock2_atomic_swap_##suffix##_explicit(T *at, T value, int order) {                         \
    return (T)LOCK2_PRIMITIVE_SWAP(bits, at, value, order);                                                        \
  }                                                                                                                \
  LOCK2_ATOMIC_INLINE T lock2_atomic_add_##suffix##_explicit(T *at, Delta delta, int order) {                      \
    return (T)LOCK2_PRIMITIVE_ADD(bits, at, delta, order);                                                         \
  }                                                                                                                \
  LOCK2_ATOMIC_INLINE bool lock2_atomic_cas_##suffix##_explicit(T *at, T expected, T value, int order) {           \
    return LOCK2_PRIMITIVE_CAS(bits, at, &expected, value, order);                                                 \
  }                                                                                                                \
  LOCK2_ATOMIC_INLINE T lock2_atomic_compare_exchange_##suffix##_explicit(T *at, T expected, T value, int order) { \
    (void)LOCK2_PRIMITIVE_CAS(bits, at, &expected, value, order);                                                  \
    return expected;                                                                                               \
  }                                                                                                                \
  LOCK2_ATOMIC_INLINE T lock2_atomic_load_##suffix(T const *at) {                                                  \
    return lock2_atomic_load_##suffix##_explicit(at, LOCK2_SEQ_CST);                                               \
  }                                                                                                                \
  LOCK2_ATOMIC_INLINE void lock2_atomic_store_##suffix(T *at, T value) {                                           \
    lock2_atomic_store_##suffix##_explicit(at, value, LOCK2_SEQ_CST);                                              \
  }                                                                                                                \
  LOCK2_ATOMIC_INLINE T lock2_atomic_swap_##suffix(T *at, T value) {                                               \
    return lock2_atomic_swap_##suffix##_explicit(at, value, LOCK2_SEQ_CST);                                        \
  }                                                                                                                \
  LOCK2_ATOMIC_INLINE T lock2_atomic_add_##suffix(T *at, Delta delta) {                                            \
    return lock2_atomic_add_##suffix##_explicit(at, delta, LOCK2_SEQ_CST);                                         \
  }                                                                                                                \
  LOCK2_ATOMIC_INLINE bool lock2_atomic_cas_##suffix(T *at, T expected, T value) {                                 \
    return lock2_atomic_cas_##suffix##_explicit(at, expected, value, LOCK2_SEQ_CST);                               \
  }                                                                                                                \
  LOCK2_ATOMIC_INLINE T lock2_atomic_compare_exchange_##suffix(T *at, T expected, T value) {                       \
    return lock2_atomic_compare_exchange_##suffix##_explicit(at, expected, value, LOCK2_SEQ_CST);                  \
  }

LOCK2_DEFINE_ATOMICS(u32, u32, uint32_t, uint32_t)
LOCK2_DEFINE_ATOMICS(i32, u32, int32_t, int32_t)
LOCK2_DEFINE_ATOMICS(u64, u64, uint64_t, uint64_t)
LOCK2_DEFINE_ATOMICS(i64, u64, int64_t, int64_t)
LOCK2_DEFINE_ATOMICS(ptr, ptr, void *, ptrdiff_t)
/* NOLINTEND(bugprone-macro-parentheses, readability-non-const-parameter) */

#undef LOCK2_DEFINE_ATOMICS

#endif
