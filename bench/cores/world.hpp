// What workloads and models see of the machine. sim/world.cpp simulates it, and native/world.cpp is the real one.
#pragma once

#include <functional>
#include <new>
#include <span>

#include "bench/cores/request.hpp"

namespace lock2::cores {

using Word = std::uint32_t;

inline constexpr unsigned kMaxThreads = 1023;
inline constexpr Nanos kForever = Nanos{1} << 52;

// Calls `body` on each thread. It should loop while running(), and leave no other thread blocked when it returns.
Figures run(const Request& request, const std::function<void()>& body);
bool running();

// The calling thread's index, from 0.
unsigned self();

// A number below `bound`, or 0, from the calling thread's own sequence.
std::uint32_t random(std::uint32_t bound);

// The time, for measuring a wait. It costs nothing. The real machine has no such clock, and measures no waits.
Nanos stopwatch();

// Counts one operation of the calling thread.
void tally(Nanos waited);

// Computes without touching memory.
void work(Nanos duration);

// Reads or changes guarded data. What follows depends on the result, as in a walk along pointers.
void touch(Word& data, bool writes);

// Spins on `word` in the cache until it may differ from `seen`, or for `limit`. Returns how long that took.
Nanos watch(const Word& word, Word seen, Nanos limit);

// Fails the run if a writer is ever inside a lock together with anybody else. It costs nothing.
struct Occupancy {
  void enter(bool writes);
  void leave(bool writes);

  int inside = 0;  // The readers, or -1 for a writer.
};

// Zeroed memory that is never freed. All that threads share must be in it, in a global, or on a thread's stack.
void* allocate(std::size_t bytes, std::size_t alignment);

template <class T>
std::span<T> make(std::size_t count) {
  return {new (allocate(count * sizeof(T), 128)) T[count](), count};
}

}  // namespace lock2::cores
