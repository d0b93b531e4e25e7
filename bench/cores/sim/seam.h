/* Named by LOCK2_ATOMIC_SEAM: before each atomic step, the simulator fetches its cache line. One host thread runs all
 * the simulated ones, and changes between them only inside these calls, so the step itself is plain code. */
#ifndef LOCK2_CORES_SEAM_H
#define LOCK2_CORES_SEAM_H

#include <lock2/detail/base.h>

LOCK2_BEGIN_C

uint64_t cores_load(const void *at, unsigned size);
void cores_store(void *at, unsigned size, uint64_t value, bool fences);
uint64_t cores_swap(void *at, unsigned size, uint64_t value);
uint64_t cores_add(void *at, unsigned size, uint64_t delta);
bool cores_cas(void *at, unsigned size, void *expected, uint64_t value);

LOCK2_END_C

#define LOCK2_PRIMITIVE_LOAD(bits, at, order) ((void)(order), cores_load(at, sizeof *(at)))
#define LOCK2_PRIMITIVE_STORE(bits, at, value, order) \
  cores_store(at, sizeof *(at), (uint64_t)(value), (order) == LOCK2_SEQ_CST)
#define LOCK2_PRIMITIVE_SWAP(bits, at, value, order) ((void)(order), cores_swap(at, sizeof *(at), (uint64_t)(value)))
#define LOCK2_PRIMITIVE_ADD(bits, at, delta, order) ((void)(order), cores_add(at, sizeof *(at), (uint64_t)(delta)))
#define LOCK2_PRIMITIVE_CAS(bits, at, expected, value, order) \
  ((void)(order), cores_cas(at, sizeof *(at), expected, (uint64_t)(value)))
#define LOCK2_COMPILER_FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)

#endif
