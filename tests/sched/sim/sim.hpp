// What a scenario can do in the simulated process. Its threads are fibers, and only the library's accesses and those
// made through this file are watched: a scenario's own variables are free of races, and order nothing.
#pragma once

#include <functional>
#include <string>

#include "platform/platform.hpp"
#include "sim/arena.hpp"

namespace sim {

using lock2::platform::kMicrosecond;
using lock2::platform::kMillisecond;
using lock2::platform::kSecond;
using lock2::platform::Nanos;
using Action = std::function<void()>;

// Ends the run.
[[noreturn]] void fail(const std::string& message);

inline void check(bool holds, const char* otherwise) {
  if (!holds) fail(otherwise);
}

// From the run's seed.
unsigned choose(unsigned count);
inline bool one_in(unsigned count) { return choose(count) == 0; }

template <class T>
T choose(std::initializer_list<T> values) {
  return values.begin()[choose(static_cast<unsigned>(values.size()))];
}

// From less than any spin to more than any patience.
Nanos any_duration();

// Zeroed memory on a cache line of its own.
template <class T>
T& make(const char* name) {
  return *static_cast<T*>(allocate(sizeof(T), 64, name));
}

// Every access so far must happen before this, and none may follow.
void free_memory(const void* at, std::size_t bytes);

template <class T>
void destroy(T& object) {
  free_memory(&object, sizeof object);
}

// Plain accesses, checked for races.
void read(const void* at, std::size_t bytes);
void write(const void* at, std::size_t bytes);

unsigned spawn(Action body);
void join(unsigned thread);
void join_all();
unsigned self();
bool is_parked(unsigned thread);
bool others_have_ended();

// Blocks until `ready` holds.
void await(const std::function<bool()>& ready);
void sleep_for(Nanos duration);

// Computes, and so lets other threads run.
void work(Nanos duration);

// Runs a call into the library. Other threads may reach the caller's stack only meanwhile, and what they did there
// must happen before its end.
void call(const Action& body);

// No other thread runs meanwhile, unless this one blocks.
void without_switching(const Action& body);

// While this thread spins in `body`, all others that can run do so, even within without_switching.
void with_spare_cpus(const Action& body);

// The run fails if this thread sleeps in `body`.
void without_sleeping(const Action& body);

// Runs `body`, which waits for `lock`. The run fails if all threads are blocked while `is_open` says that the caller
// could go on. Only two timers excuse that: kGrace, which ends a stale hint, and the nap of a waiter that read the
// word at `lock` while a store to it was buffered. The check ends once the run is disturbed.
void waiting_for(const void* lock, const std::function<bool()>& is_open, const Action& body);

// Blocks until no other thread can ever run again.
void await_standstill();

// How many steps `thread` has taken.
unsigned steps_of(unsigned thread);

// The kernel wakes the highest first.
void set_priority(int priority);

// Tells the simulator how many holds of a lock a value stands for, so that it knows which threads are holders.
using Weigh = std::function<int(const void* at, std::uint64_t value)>;
void count_holds(Weigh weigh);
bool is_holder(unsigned thread);

// When an interrupt may come. It never comes to a holder, or between claiming a sleeper and posting its semaphore.
enum class When : std::uint8_t {
  kAsleep,
  kAnyStep,  // Or while asleep.
  kSoon,     // At one of the first few steps where it may.
};

// Runs `handler` at a random point of `body`, as an asynchronous signal would, or not at all.
void interruptible(const Action& body, When when, Action handler);

// From now on no thread is interrupted.
void end_interrupts();

// As interruptible, with a handler that jumps out and cleans nothing up. Returns false if it did.
bool abandonable(const Action& body, When when);

// A run is disturbed once it has forked, or has noted that a thread has stopped or vanished.
void note_stop();
bool is_disturbed();

// The caller goes on in the child, where the other threads are gone.
void fork();
bool has_forked();

// From now on the library can map no memory.
void exhaust_memory();

// The caller continues as a fiber would on another thread.
void migrate();

}  // namespace sim
