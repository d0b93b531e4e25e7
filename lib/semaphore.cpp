#include "lib/semaphore.hpp"

#include "lib/core/lock.hpp"
#include "lib/core/unlock.hpp"

namespace lock2::internal {
namespace {

std::uint32_t take_surplus(lock2_semaphore_t& semaphore) { return lock2_atomic_swap_u32(&semaphore.surplus, 0); }

// Adds the permits, after which the semaphore may be freed. Returns the state before.
State deposit(lock2_semaphore_t& semaphore, std::uint32_t permits, Release& release) {
  const std::uint32_t holder = release.wake_successor(count_release(semaphore.word));
  for (std::uint32_t flag = 0;;) {
    const State seen = State::of(semaphore.word);
    // All of this release went to the surplus, and the flags have been emptied since. Nobody else would move it in.
    if (permits == 0 && seen.readers() == 0) permits = take_surplus(semaphore);
    const std::uint32_t room = LOCK2_SEMAPHORE_ROOM - seen.readers();
    if (permits > room) {
      add<kSeqCst>(semaphore.surplus, permits - room);
      permits = room;
      flag = kHasSurplus;
    }
    const State next = release.waking_readers(seen).with_readers(seen.readers() + permits).with(flag).without(kAsked);
    const bool opens = seen.readers() == 0 && permits != 0;
    if (seen.replace(semaphore.word, opens ? next.held_by(holder) : next)) return seen;
  }
}

void release_permits(lock2_semaphore_t& semaphore, std::uint32_t permits) {
  if (permits == 0) return;
  Word& word = semaphore.word;
  Release release(word);
  const State before = deposit(semaphore, permits, release);
  release.finish(/*has_readers=*/false);
  if (permits > 1 && before.has(kSleeping)) unpark(&word.key, permits - 1);
}

}  // namespace

// A zeroed semaphore has no permit, yet its key says free. This corrects the key.
State SemaphoreGate::look(bool /*is_last*/) const {
  for (;;) {
    const State seen = State::of(word());
    if (seen.readers() != 0 || seen.is_held()) return seen;
    seen.replace(word(), seen.held_by(kLocked));
  }
}

bool SemaphoreGate::take(State seen) const {
  const State next = seen.with_readers(seen.readers() - 1).without(kAsked);
  if (next.readers() != 0) return seen.replace(word(), next.held_by(kFree));
  if (!seen.replace(word(), next.held_by(kLocked).without(kHasSurplus))) return false;
  if (seen.has(kHasSurplus)) release_permits(*semaphore_, take_surplus(*semaphore_));
  return true;
}

// A release that is still under way sees the alert and wakes somebody. One that is over has left its permit in sight.
void SemaphoreGate::pass_on() const {
  if (!State::of(word()).has(kSleeping | kReadersSleeping)) return;
  alert_unlocks(word());
  const std::uint32_t permits = State::of(word()).readers();
  if (permits == 0) return;
  Release release(word());
  release.wake_successor(/*is_checkpoint=*/false);
  State::update(word(), [&release](State seen) { return release.waking_readers(seen); });
  release.finish(/*has_readers=*/false);
  // If each woken thread wakes two more, many sleepers are up after a few rounds.
  if (permits > 1 && State::of(word()).has(kSleeping)) unpark(&word().key, 1);
}

}  // namespace lock2::internal

bool lock2_semaphore_try_slow(lock2_semaphore_t* semaphore) {
  using namespace lock2::internal;
  SemaphoreGate gate(*semaphore);
  return try_take(gate, Rank::kAny);
}

int lock2_semaphore_wait_slow(lock2_semaphore_t* semaphore, const lock2_waiter_t* waiter, lock2_clock_t clock,
                              const timespec* deadline) {
  using namespace lock2::internal;
  SemaphoreGate gate(*semaphore);
  if (try_take(gate, Rank::kNewcomer)) return 0;
  // Nobody holds a semaphore, so there is no turn to wait out.
  cool_down();
  const int error = lock2::internal::lock2(gate, waiter, {clock, deadline});
  if (error == 0) gate.pass_on();
  return error;
}

int lock2_semaphore_release_slow(lock2_semaphore_t* semaphore, std::uint32_t permits) {
  using namespace lock2::internal;
  const std::uint64_t present =
      std::uint64_t{State::of(semaphore->word).readers()} + load<kRelaxed>(semaphore->surplus);
  if (present + permits > LOCK2_SEMAPHORE_MAX) return EOVERFLOW;
  release_permits(*semaphore, permits);
  return 0;
}
