// Which thread has which core: run queues, time slices and wake-ups, after Linux's fair scheduler.
#pragma once

#include "bench/cores/sim/events.hpp"

namespace lock2::cores::sim {

// Whether there are more threads than cores. If not, a thread that can run always has a core.
inline bool crowded;

// The longest that a thread on a crowded machine goes without seeing that it should give up its core.
inline constexpr Nanos kPreemptionDelay = 2'000;

void start_cores(unsigned count, unsigned thread_count);
unsigned socket_of(unsigned core);

// The caller, which has no core, becomes runnable. Returns once it runs.
void take_core();

// The caller, which has caught up, stops being runnable.
void leave_core();

// Catches up, and gives the core to another thread if the caller's turn is over.
void allow_preemption();

void compute(Nanos duration);
void yield();

// Takes `duration` from each of the other running threads. Returns how many there are.
unsigned interrupt_others(Nanos duration);

// What all the threads have used up to the caller's time.
Nanos cpu_time();

}  // namespace lock2::cores::sim
