/* The state of a latch, barrier or wait group. lib/phase.hpp explains it. Not part of the API. */
#ifndef LOCK2_DETAIL_PHASE_H
#define LOCK2_DETAIL_PHASE_H

#include <lock2/detail/handover.h>

LOCK2_BEGIN_C

typedef struct LOCK2_ALIGNED(8) lock2_phase {
  uint32_t key;
  uint32_t pending;
} lock2_phase_t;

LOCK2_END_C

#endif
