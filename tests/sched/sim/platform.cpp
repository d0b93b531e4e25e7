// The platform contract, in virtual time. Parking behaves as the futex back end does.
#include <lock2/atomic.h>

#include <utility>

#include "sim/machine.hpp"
#include "sim/trace.hpp"

namespace lock2::platform {

using sim::machine;
using sim::Step;

namespace {

// The clocks differ, so that a time on the wrong one is far off.
constexpr Nanos kWallClockLead = 1'000'000 * kSecond;

struct Parking {
  std::uint32_t wakeups;
  bool alive;
};

Parking& parking(Sema& sema) { return *reinterpret_cast<Parking*>(sema.storage); }

Nanos end_of(Timeout timeout) {
  if (timeout.kind == Timeout::Kind::kNever) return sim::kNever;
  if (timeout.kind == Timeout::Kind::kRelative) return machine.now + timeout.nanos;
  return timeout.nanos - (now(timeout.kind) - machine.now);
}

void set_up(Sema& sema, Parking state) {
  sim::write(&sema, sizeof state);
  parking(sema) = state;
}

}  // namespace

void semacreate(Sema& sema) { set_up(sema, {0, true}); }

void semadestroy(Sema& sema) { set_up(sema, {0, false}); }

bool semasleep(Sema& sema, std::uint32_t taken, Timeout timeout) {
  sim::Thread& thread = *machine.running;
  const Nanos end = end_of(timeout);
  for (;;) {
    const std::uint32_t wakeups = lock2_atomic_load_u32_explicit(&parking(sema).wakeups, LOCK2_ACQUIRE);
    sim::check(wakeups - taken <= 1, "two wake-ups are outstanding");
    if (wakeups != taken) return true;
    sim::before({Step::Kind::kPark});
    if (parking(sema).wakeups != taken) continue;

    const bool interrupted = thread.can_be_interrupted() && sim::one_in(2);
    if (interrupted) thread.interrupt.steps_left = 1;
    sim::trace::add(end == sim::kNever ? "parks" : "parks with a timer");
    thread.parked_on = &sema;
    sim::block_until(interrupted ? std::min(end, machine.now + sim::any_duration()) : end);
    // A wake-up that comes after the timer, or after a signal that ends a relative sleep, is not seen.
    const bool woken = std::exchange(thread.parked_on, nullptr) == nullptr;
    if (woken || (machine.now < end && timeout.kind != Timeout::Kind::kRelative)) continue;
    sim::trace::add("times out");
    return false;
  }
}

void semawakeup(Sema& sema) {
  sim::before({Step::Kind::kWake});
  sim::read(&parking(sema).alive, sizeof(bool));
  sim::check(parking(sema).alive, "departed waiter: a wake-up for a destroyed semaphore");
  lock2_atomic_add_u32_explicit(&parking(sema).wakeups, 1, LOCK2_RELEASE);
  for (sim::Thread& thread : machine.threads) {
    if (thread.parked_on != &sema || thread.wake_at <= machine.now) continue;
    thread.parked_on = nullptr;
    thread.wake_at = machine.now + machine.policy->wake_latency;
  }
}

void procyield(std::uint32_t pauses) { sim::before({.kind = Step::Kind::kPause, .amount = pauses}); }

Nanos spin_clock() { return machine.now; }

Nanos now(Timeout::Kind clock) { return machine.now + (clock == Timeout::Kind::kRealtime ? kWallClockLead : 0); }

void osyield() { sim::before({Step::Kind::kYield}); }

// One CPU only changes the spin schedule, which the runs vary anyway.
unsigned usable_cpus() { return sim::kMaxThreads; }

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

void push_abandon_hook(AbandonHook& hook, void (*function)(void*), void* argument) {
  static_assert(sizeof(sim::Hook) <= sizeof hook);
  machine.running->hook = new (&hook) sim::Hook{function, argument, machine.running->hook};
}

void pop_abandon_hook(AbandonHook& hook) {
  sim::check(static_cast<void*>(machine.running->hook) == &hook, "abandon hooks are popped out of order");
  machine.running->hook = machine.running->hook->outer;
}

int defer_cancellation() { return std::exchange(machine.running->defers_cancellation, true) ? 1 : 0; }

void resume_cancellation(int previous) {
  sim::Thread& thread = *machine.running;
  thread.defers_cancellation = previous != 0;
  if (previous == 0 && thread.hook != nullptr && thread.interrupt.is_cancellation && sim::one_in(4))
    sim::deliver_interrupt();
}

}  // namespace lock2::platform
