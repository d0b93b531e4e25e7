// The platform contract, in virtual time.
#include "sim/kernel.hpp"
#include "sim/machine.hpp"
#include "sim/trace.hpp"

namespace lock2::platform {

using sim::machine;
using sim::Step;

// The clocks differ, so that a time on the wrong one is far off.
constexpr Nanos kWallClockLead = 1'000'000 * kSecond;

// The library asks for this as it is loaded, before any run.
Parker parker() { return machine.policy == nullptr ? Parker::kFutex : machine.policy->parker; }

Sleep futexsleep(const std::uint32_t* word, std::uint32_t value, Timeout timeout) {
  sim::check(parker() == Parker::kFutex, "a futex sleep on a back end that has none");
  return sim::futex_wait(*word, value, timeout);
}

unsigned futexwakeup(const void* word, unsigned count) {
  return parker() == Parker::kFutex ? sim::futex_wake(word, count) : 0;
}

bool futexrequeue(const std::uint32_t* from, std::uint32_t value, unsigned wake, const void* to) {
  return parker() == Parker::kFutex && !machine.policy->refuses_requeue && sim::futex_requeue(*from, value, wake, to);
}

void semacreate(Sema& sema) { sim::Semaphore::in(sema).create(); }

void semadestroy(Sema& sema) { sim::Semaphore::in(sema).destroy(); }

bool semasleep(Sema& sema, Timeout timeout) { return sim::Semaphore::in(sema).wait(timeout) != Sleep::kTimedOut; }

void semawakeup(Sema& sema) { sim::Semaphore::in(sema).post(); }

void procyield(std::uint32_t pauses) { sim::before({.kind = Step::Kind::kPause, .amount = pauses}); }

Nanos spin_clock() { return machine.now; }

Nanos now(Timeout::Kind clock) { return machine.now + (clock == Timeout::Kind::kRealtime ? kWallClockLead : 0); }

void osyield() {
  sim::before({Step::Kind::kYield});
  sim::drain(*machine.running);
}

std::uintptr_t thread_self() { return machine.running->identity; }

std::uint32_t fork_epoch() { return machine.epoch; }

void* map_forever(std::size_t bytes) { return machine.can_map ? sim::allocate(bytes, 4096, "mapping") : nullptr; }

bool has_process_barrier() { return machine.policy->barriers_left != 0; }

bool process_barrier() {
  sim::work(kMicrosecond);
  if (!has_process_barrier()) return false;
  --machine.policy->barriers_left;
  sim::trace::add("makes all pass a barrier");
  sim::drain_all();
  return true;
}

const char* environment(const char* /*name*/) { return nullptr; }

void report(const char* message) { sim::fail(std::string("the library reports: ") + message); }

}  // namespace lock2::platform
