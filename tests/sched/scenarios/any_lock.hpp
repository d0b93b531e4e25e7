// The scenarios that every kind of lock must pass. A Lock has:
//
//   lock(), unlock()   take and release it exclusively
//   use()              takes it in some way that cannot fail, uses `guarded` and releases it
//   try_use()          the same in some way that may fail
//   wait()             takes it exclusively, outside any `call`
//   key()              the word that taking it changes
//   check_idle(), destroy()
#pragma once

#include <utility>

#include "scenarios/scenario.hpp"

namespace sim {

template <class Lock>
void use_somehow(Lock& lock) {
  if (one_in(2)) {
    lock.use();
  } else {
    lock.try_use();
  }
}

template <class Lock>
void finish(Lock& lock) {
  join_all();
  lock.check_idle();
}

template <class Lock>
void excludes_and_loses_no_wakeup() {
  Lock lock;
  spawn_some(2, 5, [&] { repeat(3, [&] { lock.use(); }); });
  finish(lock);
}

template <class Lock>
void survives_waiters_that_give_up() {
  Lock lock;
  spawn_some(3, 5, [&] { repeat(3, [&] { use_somehow(lock); }); });
  finish(lock);
}

// A thread that relocks for long, while the head that it woke does not run, joins the line to make way for it.
template <class Lock>
void survives_long_turns() {
  Lock lock;
  spawn_some(1, 2, [&] {
    repeat(40, [&] {
      lock.lock();
      lock.guarded.enter(/*exclusive=*/true);
      work(20 * kMicrosecond);
      lock.guarded.leave(/*exclusive=*/true);
      lock.unlock();
    });
  });
  spawn_some(1, 3, [&] { repeat(2, [&] { use_somehow(lock); }); });
  finish(lock);
}

// Takes the lock after some others, whose unlocks may still be returning.
template <class Lock>
void be_last_owner(Lock& lock, unsigned most_others) {
  unsigned uses = lock.guarded.uses();
  uses += spawn_some(1, most_others, [&] { lock.use(); });
  await([&] { return lock.guarded.uses() == uses; });
  lock.lock();
  lock.unlock();
}

template <class Lock>
void may_be_freed_by_its_next_owner() {
  Lock lock;
  be_last_owner(lock, 4);
  lock.destroy();
  join_all();
}

// Newcomers may barge, or join behind them.
template <class Lock>
void serves_sleepers_oldest_first() {
  Lock lock;
  unsigned last_served = 0;
  lock.lock();
  repeat(5, [&] {
    spawn_sleeper([&] {
      lock.lock();
      check(self() > last_served, "order: a sleeper was served before an older one");
      last_served = self();
      lock.guarded.use();
      lock.unlock();
    });
  });
  spawn_some(0, 2, [&] { use_somehow(lock); });
  dawdle();
  lock.unlock();
  finish(lock);
}

// The lock is never free while another thread runs, unless it was reserved.
template <class Lock>
void cannot_be_hogged() {
  Lock lock;
  lock.lock();
  const unsigned victims = spawn_some(1, 2, [&] { lock.use(); });
  for (unsigned round = 0; lock.guarded.uses() < victims; ++round) {
    check(round < 100, "starvation: a waiter was passed over 100 times in 20 ms");
    sleep_for(200 * kMicrosecond);
    without_switching([&] {
      lock.unlock();
      lock.lock();
    });
  }
  lock.unlock();
  finish(lock);
}

template <class Lock>
void use_with_interrupt(Lock& lock, When when, const Action& handler) {
  attempt([&] {
    interruptible([&] { lock.wait(); }, when, lock.key(), handler);
    return true;
  });
  lock.guarded.use();
  lock.unlock();
}

template <class Lock>
void use_unless_cancelled(Lock& lock) {
  if (!attempt([&] { return cancellable([&] { lock.wait(); }, lock.key()); })) return;
  lock.guarded.use();
  lock.unlock();
}

template <class Lock>
void survives_abandoned_waits() {
  Lock lock;
  spawn_some(1, 3, [&] { repeat(2, [&] { use_unless_cancelled(lock); }); });
  spawn_some(1, 3, [&] { repeat(2, [&] { use_somehow(lock); }); });
  finish(lock);
}

template <class Lock>
void lets_others_past_stopped_waiters() {
  Lock lock;
  unsigned running = 0;
  spawn_some(1, 2, [&] { use_with_interrupt(lock, When::kWaiting, [&] { await([&] { return running == 0; }); }); });
  running = spawn_some(1, 3, [&] {
    repeat(2, [&] { use_somehow(lock); });
    --running;
  });
  finish(lock);
}

// As with atfork handlers: the lock is held across the fork, whatever its waiters are doing.
template <class Lock>
void forgets_its_waiters_at_a_fork() {
  Lock lock;
  spawn_some(1, 3, [&] { repeat(2, [&] { use_somehow(lock); }); });
  dawdle();
  lock.lock();
  repeat(8, dawdle);
  fork();
  spawn_some(1, 3, [&] { repeat(2, [&] { use_somehow(lock); }); });
  dawdle();
  lock.unlock();
  finish(lock);
}

// The wait goes on in the child, where its line is forgotten. The handler unlocks for the holder that is gone.
template <class Lock>
void survives_a_fork_in_a_sleepers_signal_handler() {
  Lock lock;
  bool held = true;
  const auto release = [&] {
    if (std::exchange(held, false)) lock.unlock();
  };
  lock.lock();
  spawn_some(0, 2, [&] { use_somehow(lock); });
  spawn([&] {
    use_with_interrupt(lock, When::kAsleep, [&] {
      if (!held) return;
      fork();
      spawn_some(0, 2, [&] { use_somehow(lock); });
      release();
    });
    if (has_forked()) finish(lock);
  });
  sleep_for(any_duration());
  release();
  finish(lock);
}

// Only here does a wake-up that the shipped unlock drops show, since the sleeper's timer would make up for it.
template <class Lock>
void wakes_a_sleeper_before_its_timer() {
  Lock lock;
  lock.lock();
  spawn_sleeper([&] {
    lock.lock();
    lock.unlock();
  });
  const Nanos released = lock2::platform::spin_clock();
  lock.unlock();
  join_all();
  check(lock2::platform::spin_clock() - released < kMillisecond, "lost wake-up: a sleeper had to wait for its timer");
}

template <class Lock>
void may_be_unlocked_by_another_thread() {
  Lock lock;
  spawn_some(2, 3, [&] {
    lock.lock();
    spawn([&] {
      lock.guarded.use();
      lock.unlock();
    });
  });
  finish(lock);
}

// NOLINTBEGIN(bugprone-macro-parentheses): `behaviour` names a template.
#define LOCK_SCENARIO(kind, Lock, behaviour, needs) \
  SCENARIO(kind##_##behaviour, needs) { behaviour<Lock>(); }
// NOLINTEND(bugprone-macro-parentheses)

#define LOCK_SCENARIOS(kind, Lock)                                                 \
  LOCK_SCENARIO(kind, Lock, excludes_and_loses_no_wakeup, kNothing)                \
  LOCK_SCENARIO(kind, Lock, survives_waiters_that_give_up, kNothing)               \
  LOCK_SCENARIO(kind, Lock, survives_long_turns, kNothing)                         \
  LOCK_SCENARIO(kind, Lock, wakes_a_sleeper_before_its_timer, kPunctualThreads)    \
  LOCK_SCENARIO(kind, Lock, survives_a_fork_in_a_sleepers_signal_handler, kTimers) \
  LOCK_SCENARIO(kind, Lock, may_be_freed_by_its_next_owner, kNothing)              \
  LOCK_SCENARIO(kind, Lock, serves_sleepers_oldest_first, kPunctualThreads)        \
  LOCK_SCENARIO(kind, Lock, survives_abandoned_waits, kNothing)                    \
  LOCK_SCENARIO(kind, Lock, forgets_its_waiters_at_a_fork, kNothing)               \
  LOCK_SCENARIO(kind, Lock, may_be_unlocked_by_another_thread, kNothing)

}  // namespace sim
