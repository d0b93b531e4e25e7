// Platform functions that only a core without futexsleep calls. Nothing here needs their declarations.
#include <lock2/atomic.h>

#include "bench/cores/sim/events.hpp"
#include "bench/cores/sim/futex.hpp"

namespace lock2::platform {

struct Sema;
struct AbandonHook;

namespace {
std::uint32_t* wakeups(Sema& sema) { return reinterpret_cast<std::uint32_t*>(&sema); }
}  // namespace

void semacreate(Sema& sema) { lock2_atomic_store_u32_explicit(wakeups(sema), 0, LOCK2_RELAXED); }

void semadestroy(Sema& /*sema*/) {}

bool semasleep(Sema& sema, std::uint32_t taken, Timeout timeout) {
  while (lock2_atomic_load_u32(wakeups(sema)) == taken) {
    if (futexsleep(wakeups(sema), taken, timeout) == cores::sim::kTimedOut) return false;
  }
  return true;
}

bool semasleep(Sema& sema, Timeout timeout) { return semasleep(sema, 0, timeout); }

void semawakeup(Sema& sema) {
  lock2_atomic_add_u32(wakeups(sema), 1);
  futexwakeup(wakeups(sema), 1);
}

unsigned usable_cpus() { return cores::sim::kMaxCores; }

void push_abandon_hook(AbandonHook& /*hook*/, void (* /*function*/)(void*), void* /*argument*/) {}

void pop_abandon_hook(AbandonHook& /*hook*/) {}

int defer_cancellation() { return 0; }

void resume_cancellation(int /*previous*/) {}

}  // namespace lock2::platform
