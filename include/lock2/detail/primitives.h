/* The compiler's atomic instructions. Every atomic step of every lock passes through these macros, so a test
 * build can put a scheduler behind them by naming another header in LOCK2_ATOMIC_SEAM. Not part of the API. */
#ifndef LOCK2_DETAIL_PRIMITIVES_H
#define LOCK2_DETAIL_PRIMITIVES_H

#include <lock2/detail/base.h>

#ifdef LOCK2_ATOMIC_SEAM
#include LOCK2_ATOMIC_SEAM
#elif defined(_MSC_VER) && !defined(__clang__)
#include <lock2/detail/msvc.h>
#else
/* `bits` is u32, u64 or ptr, for compilers whose intrinsics are not generic. */
#define LOCK2_PRIMITIVE_LOAD(bits, at, order) __atomic_load_n(at, order)
#define LOCK2_PRIMITIVE_STORE(bits, at, value, order) __atomic_store_n(at, value, order)
#define LOCK2_PRIMITIVE_SWAP(bits, at, value, order) __atomic_exchange_n(at, value, order)
#define LOCK2_PRIMITIVE_ADD(bits, at, delta, order) __atomic_add_fetch(at, delta, order)
#define LOCK2_PRIMITIVE_CAS(bits, at, expected, value, order) \
  __atomic_compare_exchange_n(at, expected, value, false, order, LOCK2_FAILURE_ORDER(order))
#define LOCK2_COMPILER_FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#endif

#define LOCK2_FAILURE_ORDER(order) \
  ((order) == LOCK2_RELEASE ? LOCK2_RELAXED : (order) == LOCK2_ACQ_REL ? LOCK2_ACQUIRE : (order))

#endif
