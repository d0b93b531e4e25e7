#include "sim/kernel.hpp"

#include <lock2/atomic.h>

#include <utility>

#include "lib/policy/tuning.hpp"
#include "sim/machine.hpp"
#include "sim/trace.hpp"

namespace sim {
namespace {

Nanos end_of(Timeout timeout) {
  if (timeout.kind == Timeout::Kind::kNever) return kNever;
  if (timeout.kind == Timeout::Kind::kRelative) return machine.now + timeout.nanos;
  return timeout.nanos - (lock2::platform::now(timeout.kind) - machine.now);
}

// As in Linux, a thread whose time is up stays in the queue until it runs, and may still take a wake-up.
Sleep park(const void* at, Nanos end) {
  Thread& thread = *machine.running;
  const bool gets_signal = thread.can_be_interrupted() && one_in(4);
  trace::add(end == kNever ? "sleeps" : "sleeps with a timer", at, end == kNever ? 0 : end - machine.now,
             LOCK2_RELAXED);
  thread.parked_on = at;
  thread.parked_as = ++machine.sleeps;
  thread.parked_at = machine.now;
  block_until(gets_signal ? std::min(end, machine.now + any_duration()) : end);
  const bool woken = std::exchange(thread.parked_on, nullptr) == nullptr;
  const Sleep how = woken ? Sleep::kWoken : machine.now >= end ? Sleep::kTimedOut : Sleep::kInterrupted;
  if (how != Sleep::kInterrupted) thread.saw_stale_value = false;
  trace::add(woken ? "is woken" : how == Sleep::kTimedOut ? "times out" : "wakes for no reason");
  if (gets_signal && how == Sleep::kInterrupted && thread.can_be_interrupted()) deliver_interrupt();
  // The others are most likely to count on a thread that has just woken.
  if (thread.can_be_interrupted() && one_in(3)) thread.interrupt.steps_left = 1 + choose(16);
  return how;
}

// Null if nobody sleeps there.
Thread* first_in_queue(const void* at) {
  const auto rank = [](const Thread& thread) { return std::pair(-thread.priority, thread.parked_as); };
  Thread* first = nullptr;
  for (Thread& thread : machine.threads) {
    if (thread.parked_on == at && (first == nullptr || rank(thread) < rank(*first))) first = &thread;
  }
  return first;
}

unsigned unpark(const void* at, unsigned count) {
  unsigned woken = 0;
  for (Thread* first = nullptr; woken < count && (first = first_in_queue(at)) != nullptr; ++woken) {
    first->parked_on = nullptr;
    first->wake_at = machine.now;
  }
  trace::add("wakes", at, woken, LOCK2_RELAXED);
  return woken;
}

void enter_kernel(Step::Kind kind) {
  before({kind});
  drain(*machine.running);
  trace::last_access = nullptr;
}

// Freed memory may be unmapped, or still hold the value.
bool finds(const std::uint32_t& word, std::uint32_t value) {
  note_read(&word, sizeof word);
  if (word == value && !(races::is_freed(&word) && one_in(2))) return true;
  trace::add("finds changed", &word, word, LOCK2_RELAXED);
  return false;
}

}  // namespace

Sleep futex_wait(const std::uint32_t& word, std::uint32_t value, Timeout timeout) {
  for (;;) {
    enter_kernel(Step::Kind::kPark);
    if (!finds(word, value)) return Sleep::kChanged;
    const Sleep how = park(&word, end_of(timeout));
    if (how != Sleep::kInterrupted || one_in(3)) return how;
    // A stray wake-up, or a restart after the handler.
    if (timeout.kind != Timeout::Kind::kNever || one_in(2)) return Sleep::kWoken;
  }
}

unsigned futex_wake(const void* word, unsigned count) {
  enter_kernel(Step::Kind::kWake);
  return unpark(word, count);
}

bool futex_requeue(const std::uint32_t& word, std::uint32_t value, unsigned wake, const void* to) {
  enter_kernel(Step::Kind::kWake);
  if (!finds(word, value)) return false;
  unpark(&word, wake);
  unsigned moved = 0;
  for (Thread* first = nullptr; (first = first_in_queue(&word)) != nullptr; ++moved) {
    first->parked_on = to;
    first->parked_as = ++machine.sleeps;
  }
  trace::add("requeues to", to, moved, LOCK2_RELAXED);
  return true;
}

void Semaphore::create() {
  write(this, sizeof *this);
  posts_ = 0;
  is_alive_ = true;
}

void Semaphore::destroy() {
  write(this, sizeof *this);
  is_alive_ = false;
}

Sleep Semaphore::wait(Timeout timeout) {
  const Nanos end = end_of(timeout);
  for (;;) {
    enter_kernel(Step::Kind::kPark);
    if (posts_ != 0) break;
    if (const Sleep how = park(this, end); how != Sleep::kWoken) return how;
  }
  lock2_atomic_add_u32_explicit(&posts_, ~0U, LOCK2_ACQUIRE);
  return Sleep::kWoken;
}

void Semaphore::post() {
  machine.running->is_posting = true;
  enter_kernel(Step::Kind::kWake);
  read(&is_alive_, sizeof is_alive_);
  check(is_alive_, "departed waiter: a wake-up for a destroyed semaphore");
  lock2_atomic_add_u32_explicit(&posts_, 1, LOCK2_RELEASE);
  unpark(this, 1);
  machine.running->is_posting = false;
}

void set_priority(int priority) { machine.running->priority = priority; }

void without_sleeping(const Action& body) {
  const auto last_sleep = machine.running->parked_as;
  body();
  check(machine.running->parked_as == last_sleep, "a call slept that must not");
}

void waiting_for(const void* lock, const std::function<bool()>& is_open, const Action& body) {
  const Claim outer = std::exchange(machine.running->claim, {lock, &is_open});
  machine.running->saw_stale_value = false;
  body();
  machine.running->claim = outer;
}

void check_no_wakeup_is_lost() {
  if (machine.is_disturbed) return;
  for (const Thread& thread : machine.threads) {
    if (thread.claim.lock == nullptr || !(*thread.claim.is_open)()) continue;
    const auto will_look = [&thread](const Thread& waiter) {
      const Nanos longest = waiter.saw_stale_value ? lock2::internal::kNap : lock2::internal::kGrace;
      return waiter.claim.lock == thread.claim.lock && waiter.parked_on != nullptr &&
             waiter.wake_at - waiter.parked_at <= longest;
    };
    if (std::ranges::none_of(machine.threads, will_look)) {
      fail("lost wake-up: T" + std::to_string(thread.id) + " sleeps on a lock that it could take");
    }
  }
}

}  // namespace sim
