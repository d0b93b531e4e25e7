// The CPUs that this process may use. If LOCK2_BENCH_CPUS lists some, the first call here moves the process to them.
#pragma once

namespace lock2::bench {

unsigned cpu_count();

// Confines the calling thread to one of them. The index wraps around.
void pin(unsigned index);

// The time for a cache line to go from the first of them to the last and back, or 0 with one CPU. A virtual machine's
// CPUs move between near and far cores of the host, and it changes fourfold when they do. Takes a few milliseconds.
double round_trip_ns();

// Round trips are near 100 ns or near 400.
inline bool is_slow(double round_trip) { return round_trip > 200; }

// 0 if lines were fast before and after a run, 1 if they were slow, and 0.5 if that changed.
inline double slow_lines(double before, double after) {
  return (is_slow(before) ? 0.5 : 0) + (is_slow(after) ? 0.5 : 0);
}

}  // namespace lock2::bench
