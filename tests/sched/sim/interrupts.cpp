// Signals, which come at any step of a thread that does not hold the lock.
#include <csetjmp>
#include <utility>

#include "sim/machine.hpp"
#include "sim/trace.hpp"

namespace sim {
namespace {

Weigh weigh_holds;

}  // namespace

void reset_holds() { weigh_holds = nullptr; }

void count_holds(Weigh weigh) { weigh_holds = std::move(weigh); }

void weigh_write(const void* at, std::uint64_t old, std::uint64_t value) {
  if (weigh_holds) machine.running->holds += weigh_holds(at, value) - weigh_holds(at, old);
}

bool is_holder(unsigned thread) { return machine.threads[thread].holds != 0; }

void interruptible(const Action& body, When when, Action handler) {
  const unsigned most_steps = when == When::kSoon ? choose({3U, 12U}) : choose({12U, 40U, 150U});
  if (machine.has_interrupts) machine.running->interrupt = {std::move(handler), when, 1 + choose(most_steps)};
  body();
  machine.running->interrupt = {};
}

void end_interrupts() {
  machine.has_interrupts = false;
  for (Thread& thread : machine.threads) thread.interrupt = {};
}

void deliver_interrupt() {
  Thread& thread = *machine.running;
  trace::add("is interrupted");
  drain(thread);
  std::exchange(thread.interrupt, {}).handler();
}

bool abandonable(const Action& body, When when) {
  std::jmp_buf way_out;
  if (_setjmp(way_out) != 0) return false;
  interruptible(body, when, [&way_out] {
    trace::add("has jumped out");
    _longjmp(way_out, 1);
  });
  return true;
}

void note_stop() { machine.is_disturbed = true; }

bool is_disturbed() { return machine.is_disturbed; }

}  // namespace sim
