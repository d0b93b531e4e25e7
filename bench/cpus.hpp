// The CPUs that this process could use when it started.
#pragma once

namespace lock2::bench {

unsigned cpu_count();

// Confines the calling thread to one of them. The index wraps around.
void pin(unsigned index);

// The time for a cache line to go from the first of them to the last and back, or 0 with one CPU. A virtual machine's
// CPUs move between near and far cores of the host, and it changes fourfold when they do. Takes a few milliseconds.
double round_trip_ns();

}  // namespace lock2::bench
