/* Named by LOCK2_ATOMIC_SEAM: hands every atomic step to the simulator. */
#ifndef LOCK2_SIM_SEAM_H
#define LOCK2_SIM_SEAM_H

#include <lock2/detail/base.h>

LOCK2_BEGIN_C

uint64_t sim_load(const void *at, unsigned size, int order);
void sim_store(void *at, unsigned size, uint64_t value, int order);
uint64_t sim_swap(void *at, unsigned size, uint64_t value, int order);
uint64_t sim_add(void *at, unsigned size, uint64_t delta, int order);
bool sim_cas(void *at, unsigned size, void *expected, uint64_t value, int order, int failure_order);

LOCK2_END_C

#define LOCK2_PRIMITIVE_LOAD(bits, at, order) sim_load(at, sizeof *(at), order)
#define LOCK2_PRIMITIVE_STORE(bits, at, value, order) sim_store(at, sizeof *(at), (uint64_t)(value), order)
#define LOCK2_PRIMITIVE_SWAP(bits, at, value, order) sim_swap(at, sizeof *(at), (uint64_t)(value), order)
#define LOCK2_PRIMITIVE_ADD(bits, at, delta, order) sim_add(at, sizeof *(at), (uint64_t)(delta), order)
#define LOCK2_PRIMITIVE_CAS(bits, at, expected, value, order) \
  sim_cas(at, sizeof *(at), expected, (uint64_t)(value), order, LOCK2_FAILURE_ORDER(order))
#define LOCK2_COMPILER_FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)

#endif
