#include "bench/cores/sim/events.hpp"

#include <ucontext.h>

#include <algorithm>
#include <bit>

namespace lock2::cores::sim {
namespace {

// An event is a time above a thread's index. They form a tournament: each node holds the earlier of its children, so
// any thread's time can change with no branch.
constexpr unsigned kIndexBits = std::bit_width(kMaxThreads);
std::array<std::uint64_t, std::size_t{2} << kIndexBits> events;
unsigned leaves;

Nanos time_of(std::uint64_t event) { return static_cast<Nanos>(event >> kIndexBits); }

// Returns the first event of all.
std::uint64_t schedule(const Thread& thread, Nanos time) {
  std::uint64_t first = static_cast<std::uint64_t>(time) << kIndexBits | thread.index;
  for (unsigned node = leaves + thread.index; node != 1; node /= 2) {
    events[node] = first;
    first = std::min(first, events[node ^ 1]);
  }
  return first;
}

// The compiler's own jumps save three registers, where swapcontext makes a system call.
[[gnu::noinline]] void jump_to(Thread& thread) {
  current = &thread;
  __builtin_longjmp(thread.registers.data(), 1);
}

[[gnu::noinline]] void switch_to(Thread& thread) {
  ++fiber_switches;
  if (__builtin_setjmp(current->registers.data()) == 0) jump_to(thread);
}

void (*thread_body)();
Thread* starter;

void begin_thread() {
  switch_to(*starter);
  thread_body();
  suspend();
}

[[gnu::noinline]] void make_fiber(Thread& thread) {
  // The odd size spreads the tops of the stacks over the host's cache.
  constexpr std::size_t kStackBytes = 64 * 1024 + 320;
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = allocate(kStackBytes, 64), .ss_flags = 0, .ss_size = kStackBytes};
  makecontext(&context, begin_thread, 0);
  current = &thread;
  if (__builtin_setjmp(starter->registers.data()) == 0) setcontext(&context);
}

}  // namespace

void start_threads(unsigned count, void (*body)()) {
  leaves = std::bit_ceil(count + 1);
  events.fill(UINT64_MAX);
  thread_body = body;
  starter = &threads[count];
  starter->index = count;
  for (unsigned index = 0; index < count; ++index) {
    threads[index].index = index;
    make_fiber(threads[index]);
    schedule(threads[index], 0);
  }
}

void catch_up() { suspend(current->clock); }

void suspend(Nanos limit) {
  Thread& me = *current;
  const std::uint64_t first = schedule(me, limit);
  Thread& next = threads[first % threads.size()];
  next.caught_up = next.clock = time_of(first);
  if (&next != &me) switch_to(next);
}

void resume(Thread& thread, Nanos time) {
  schedule(thread, std::min(std::max(time, thread.clock), time_of(events[leaves + thread.index])));
}

}  // namespace lock2::cores::sim
