// Simulated threads as fibers, each with a clock of its own. A thread runs ahead of the others while it does nothing
// that they could see, and calls catch_up before it does.
#pragma once

#include <array>

#include "bench/cores/random.hpp"
#include "bench/cores/world.hpp"

namespace lock2::cores::sim {

inline constexpr unsigned kMaxCores = 128;

struct alignas(64) Thread {
  Nanos clock = 0;
  Nanos caught_up = 0;  // No other thread will do anything before this time.
  unsigned index = 0;
  unsigned core = 0;  // Where it runs, or ran last.
  std::array<void*, 5> registers{};

  Nanos store_stall = 0;         // Spent on plain stores, and not yet set against computation. See memory.cpp.
  std::uintptr_t scan_line = 0;  // The last of a run of loads from ascending lines,
  unsigned scan_length = 0;      // and the length of the run.
  Nanos interrupted = 0;         // Spent in interrupts, and not yet added to the clock.
  Nanos on_core_since = 0;
  Nanos virtual_runtime = 0;
  Random random;
};

inline Costs costs;
inline Random noise;
inline std::array<Thread, kMaxThreads + 1> threads;
inline Thread* current = &threads.back();
inline std::uint64_t fiber_switches;

// `cost`, give or take a quarter.
inline Nanos roughly(Nanos cost) { return cost - cost / 4 + noise.below(cost / 4 * 2 + 1); }

// Makes `count` threads, all due at time 0. The caller goes on as one more, which has no core.
void start_threads(unsigned count, void (*body)());

// Lets the others run until none is due before the caller's clock.
void catch_up();

// Lets the others run until `limit`, or the time that one of them passes to `resume`. Sets the clock to that time.
void suspend(Nanos limit = kForever);

// Ends the `suspend` of another thread at `time`, unless it is to end earlier anyway.
void resume(Thread& thread, Nanos time);

}  // namespace lock2::cores::sim
