// The platform contract in simulated time, less the futexes.
#include <cstdlib>

#include "bench/cores/sim/futex.hpp"
#include "bench/cores/sim/memory.hpp"
#include "bench/cores/sim/scheduler.hpp"
#include "lib/park/commons.hpp"

namespace lock2::platform {

using namespace cores::sim;

void procyield(std::uint32_t pauses) {
  drain();
  compute(pauses * costs.pause);
}

Nanos spin_clock() { return current->clock += costs.clock; }

Nanos now(Timeout::Kind clock) {
  current->clock += 2 * costs.clock;
  return current->clock + (clock == Timeout::Kind::kRealtime ? kWallClockLead : 0);
}

void osyield() {
  ++system_calls;
  drain();
  yield();
}

// Where glibc puts its threads: at the tops of stacks of 8 MiB, each with a guard page.
std::uintptr_t thread_self() { return 0x7f3a'5c7f'f6c0 - std::uintptr_t{current->index} * 0x80'1000; }

std::uint32_t fork_epoch() { return 1; }

void* map_forever(std::size_t bytes) { return cores::allocate(bytes, 4096); }

void* share_with_copies(std::size_t /*bytes*/, std::uint32_t /*format*/) {
  static constinit internal::Commons commons{};
  return &commons;
}

Parker parker() { return Parker::kFutex; }

// Nobody parks on a semaphore here.
void semacreate(Sema& /*sema*/) {}
void semadestroy(Sema& /*sema*/) {}
bool semasleep(Sema& /*sema*/, Timeout /*timeout*/) { return false; }
void semawakeup(Sema& /*sema*/) {}

bool has_process_barrier() { return true; }

// The caller interrupts each core that runs a thread, and waits for them all.
bool process_barrier() {
  constexpr Nanos kInterrupt = kMicrosecond;
  ++system_calls;
  drain();
  catch_up();
  const unsigned others = interrupt_others(kInterrupt);
  compute(costs.system_call + (others == 0 ? 0 : 2 * kInterrupt + others * costs.transfer));
  return true;
}

const char* environment(const char* name) { return std::getenv(name); }

void report(const char* message) { cores::fail(std::string("lock2: ") + message); }

}  // namespace lock2::platform
