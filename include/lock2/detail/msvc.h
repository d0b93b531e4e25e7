/* The primitives on MSVC's intrinsics. On x64 every load acquires, every store releases and every locked instruction
 * is a full barrier, so only the compiler needs holding back. Not part of the API. */
#ifndef LOCK2_DETAIL_MSVC_H
#define LOCK2_DETAIL_MSVC_H

#if !defined(_M_X64) || defined(_M_ARM64EC)
#error "with MSVC, lock2 supports only x64; use clang-cl for other processors"
#endif

#include <intrin.h>
#include <lock2/detail/base.h>

#define LOCK2_COMPILER_FENCE() _ReadWriteBarrier()

/* NOLINTBEGIN(bugprone-macro-parentheses): T and Raw are types. */
#define LOCK2_DEFINE_MSVC_PRIMITIVES(bits, T, Delta, Raw, width)                                         \
  LOCK2_ATOMIC_INLINE T lock2_msvc_load_##bits(const volatile void *at) {                                \
    const Raw value = *(const volatile Raw *)at;                                                         \
    LOCK2_COMPILER_FENCE();                                                                              \
    return (T)value;                                                                                     \
  }                                                                                                      \
  LOCK2_ATOMIC_INLINE T lock2_msvc_swap_##bits(volatile void *at, T value) {                             \
    return (T)_InterlockedExchange##width((volatile Raw *)at, (Raw)value);                               \
  }                                                                                                      \
  LOCK2_ATOMIC_INLINE void lock2_msvc_store_##bits(volatile void *at, T value, int order) {              \
    if (order == LOCK2_SEQ_CST) {                                                                        \
      (void)lock2_msvc_swap_##bits(at, value);                                                           \
    } else {                                                                                             \
      LOCK2_COMPILER_FENCE();                                                                            \
      *(volatile Raw *)at = (Raw)value;                                                                  \
    }                                                                                                    \
  }                                                                                                      \
  LOCK2_ATOMIC_INLINE T lock2_msvc_add_##bits(volatile void *at, Delta delta) {                          \
    return (T)((Delta)_InterlockedExchangeAdd##width((volatile Raw *)at, (Raw)delta) + delta);           \
  }                                                                                                      \
  LOCK2_ATOMIC_INLINE bool lock2_msvc_cas_##bits(volatile void *at, void *expected, T value) {           \
    const T wanted = *(T *)expected;                                                                     \
    *(T *)expected = (T)_InterlockedCompareExchange##width((volatile Raw *)at, (Raw)value, (Raw)wanted); \
    return *(T *)expected == wanted;                                                                     \
  }

typedef uint8_t lock2_msvc_u8;
typedef uint32_t lock2_msvc_u32;
typedef uint64_t lock2_msvc_u64;
typedef void *lock2_msvc_ptr;
LOCK2_DEFINE_MSVC_PRIMITIVES(u8, lock2_msvc_u8, uint8_t, char, 8)
LOCK2_DEFINE_MSVC_PRIMITIVES(u32, lock2_msvc_u32, uint32_t, long, )
LOCK2_DEFINE_MSVC_PRIMITIVES(u64, lock2_msvc_u64, uint64_t, __int64, 64)
LOCK2_DEFINE_MSVC_PRIMITIVES(ptr, lock2_msvc_ptr, uint64_t, __int64, 64)
/* NOLINTEND(bugprone-macro-parentheses) */

#undef LOCK2_DEFINE_MSVC_PRIMITIVES

#define LOCK2_PRIMITIVE_LOAD(bits, at, order) ((void)(order), lock2_msvc_load_##bits(at))
#define LOCK2_PRIMITIVE_STORE(bits, at, value, order) lock2_msvc_store_##bits(at, (lock2_msvc_##bits)(value), order)
#define LOCK2_PRIMITIVE_SWAP(bits, at, value, order) \
  ((void)(order), lock2_msvc_swap_##bits(at, (lock2_msvc_##bits)(value)))
#define LOCK2_PRIMITIVE_ADD(bits, at, delta, order) ((void)(order), lock2_msvc_add_##bits(at, delta))
#define LOCK2_PRIMITIVE_CAS(bits, at, expected, value, order) \
  ((void)(order), lock2_msvc_cas_##bits(at, expected, (lock2_msvc_##bits)(value)))

#endif
