// The scenarios that every kind of lock must pass. A Lock has:
//
//   lock(), unlock()   take and release it exclusively
//   use()              takes it in some way that cannot fail, uses `guarded` and releases it
//   try_use()          the same in some way that may fail
//   use_as_thread(), try_use_as_thread()   the same, never as a fiber, and only in ways that count_holds sees
//   seize()            for cannot_be_hogged: a try, or a wait that ends at once; returns whether it took the lock
//   contend()          for the holder: waits for the lock too, until a deadline
//   count_holds()      tells the simulator who holds it
//   check_idle(), destroy()
#pragma once

#include <utility>

#include "lib/policy/tuning.hpp"
#include "scenarios/scenario.hpp"

namespace sim {

using lock2::internal::kNap;
using lock2::platform::spin_clock;

inline timespec soon() { return lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, kMillisecond); }

// How a hog asks in seize(): with a try, or with a deadline that has passed or does so early in the call.
struct Haste {
  [[nodiscard]] timespec deadline() const { return lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, timeout); }

  bool tries = one_in(3);
  Nanos timeout = (Nanos{1} << choose(11)) - 1;
};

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
  spawn_some(2, 6, [&] { repeat(3, [&] { lock.use(); }); });
  finish(lock);
}

template <class Lock>
void survives_waiters_that_give_up() {
  Lock lock;
  spawn_some(3, 6, [&] { repeat(3, [&] { use_somehow(lock); }); });
  finish(lock);
}

// The release comes as naps end, or long after, and meets waiters of every kind.
template <class Lock>
void wakes_sleepers_that_have_no_timer() {
  Lock lock;
  lock.lock();
  spawn_some(1, 3, [&] { use_somehow(lock); });
  sleep_for(kNap + (one_in(2) ? kNap : choose(30) * kMicrosecond));
  spawn_some(0, 4, [&] { repeat(2, [&] { use_somehow(lock); }); });
  repeat(3, dawdle);
  lock.unlock();
  finish(lock);
}

template <class Lock>
void survives_long_turns() {
  Lock lock;
  const Nanos section = choose<Nanos>({0, 20 * kMicrosecond, 200 * kMicrosecond});
  spawn_some(1, 3, [&] {
    repeat(30, [&] {
      lock.lock();
      lock.guarded.enter(/*exclusive=*/true);
      work(section);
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

// The futex queue serves by priority first. A sleeper goes to the back of its priority if it is woken in vain, so no
// unlock is preempted here. It does so too at the end of a nap, so after a long hold only the priorities are checked.
template <class Lock>
void serves_sleepers_in_order() {
  Lock lock;
  const bool has_priorities = has_futex() && one_in(2);
  const bool holds_long = one_in(2);
  std::pair<int, unsigned> last_served{-3, 0};
  lock.lock();
  repeat(5, [&] {
    spawn_sleeper([&] {
      const int priority = has_priorities ? static_cast<int>(choose(3)) : 0;
      set_priority(priority);
      lock.lock();
      const std::pair place(-priority, holds_long ? 0 : self());
      check(std::exchange(last_served, place) <= place, "order: a sleeper was served before its turn");
      work(0);
      without_switching([&] { lock.unlock(); });
    });
    sleep_for(100 * kMicrosecond);
  });
  if (holds_long) sleep_for(2 * kNap);
  without_switching([&] { lock.unlock(); });
  finish(lock);
}

// The lock is never free while another thread runs, unless it is kept for a waiter.
template <class Lock>
void cannot_be_hogged() {
  Lock lock;
  unsigned hungry = spawn_some(1, 3, [&] {
    dawdle();
    lock.use();
    --hungry;
  });
  spawn_some(1, 2, [&] {
    const bool tries_first = one_in(2);
    lock.lock();
    for (unsigned round = 0;; ++round) {
      if (hungry == 0) break;
      check(round < 500, "starvation: a waiter was passed over 500 times in 100 ms");
      sleep_for(200 * kMicrosecond + choose(2000));
      without_switching([&] {
        lock.unlock();
        bool holds = false;
        if (tries_first) with_spare_cpus([&] { holds = lock.seize(); });
        if (!holds) lock.lock();
      });
    }
    lock.unlock();
  });
  finish(lock);
}

template <class Lock>
void wakes_no_herd() {
  constexpr unsigned kRounds = 6;
  Lock lock;
  const unsigned threads = spawn_some(7, 7, [&] {
    sleep_for(choose(1000) * kMicrosecond);
    for (unsigned round = 0; round < kRounds; ++round) {
      lock.lock();
      sleep_for(200 * kMicrosecond + choose(2000));
      lock.unlock();
    }
  });
  finish(lock);
  check(lock2_counters_get().parks < std::uint64_t{3} * kRounds * threads, "herd: three sleeps for each acquisition");
}

template <class Lock>
void is_left_alone_by_those_that_slept_10_ms() {
  Lock lock;
  lock.lock();
  const unsigned sleepers = spawn_some(1, 5, [&] { lock.use(); });
  const auto steps = [sleepers] {
    unsigned sum = 0;
    for (unsigned thread = 1; thread <= sleepers; ++thread) sum += steps_of(thread);
    return sum;
  };
  sleep_for(10 * kMillisecond);
  const unsigned before = steps();
  sleep_for(10 * kSecond);
  check(steps() == before, "polling: a thread that had slept for 10 ms ran again with no release");
  lock.unlock();
  finish(lock);
}

// One thread, which stops or vanishes in a lock, a timed lock or an unlock.
template <class Lock>
void spawn_faulty(Lock& lock, const std::function<bool()>& resumes) {
  spawn([&lock, resumes] {
    if (one_in(3)) {
      lock.lock();
      lock.guarded.use();
      stop_or_vanish([&] { lock.unlock(); }, When::kSoon, resumes);
    } else {
      stop_or_vanish([&] { one_in(3) ? lock.try_use_as_thread() : lock.use_as_thread(); }, When::kAnyStep, resumes);
    }
  });
}

// Sleepers may depend on a thread that has stopped, until the lock is next contended.
template <class Lock>
void repair(Lock& lock, const std::function<bool()>& is_done) {
  await_standstill();
  end_interrupts();
  for (unsigned uses = 0; !is_done(); ++uses) {
    check(uses < kMaxThreads, "hang: later contention does not wake the sleepers");
    lock.lock();
    lock.contend();
    lock.unlock();
    await_standstill();
  }
}

inline void repair(lock2_mutex_t& mutex, const std::function<bool()>& is_done) {
  struct {
    void lock() const { sim::lock(mutex); }
    void unlock() const { sim::unlock(mutex); }
    void contend() const {
      const timespec deadline = soon();
      lock2_mutex_lock_until(&mutex, LOCK2_CLOCK_MONOTONIC, &deadline);
    }
    lock2_mutex_t& mutex;
  } plain{mutex};
  repair(plain, is_done);
}

template <class Lock>
void is_repaired_by_contention_after_threads_stop_or_vanish() {
  Lock lock;
  lock.count_holds();
  bool is_over = false;
  lock.lock();
  repeat(4, [&] { spawn_faulty(lock, [&] { return is_over; }); });
  unsigned running = spawn_some(1, 3, [&] {
    repeat(2, [&] { use_somehow(lock); });
    --running;
  });
  sleep_for(one_in(2) ? 2 * kNap : any_duration());
  lock.unlock();
  repair(lock, [&] { return running == 0; });
  is_over = true;
  repair(lock, others_have_ended);
  finish(lock);
}

template <class Lock>
void is_not_withheld_for_threads_that_have_stopped() {
  Lock lock;
  lock.count_holds();
  bool is_over = false;
  lock.lock();
  repeat(3, [&] { spawn_faulty(lock, [&] { return is_over; }); });
  sleep_for(any_duration());
  lock.unlock();
  await_standstill();
  end_interrupts();
  repeat(3, [&] {
    const Nanos began = spin_clock();
    const unsigned uses = lock.guarded.uses();
    lock.use();
    // The unlock may let in a sleeper that the faults had left behind.
    const bool was_alone = lock.guarded.uses() == uses + 1;
    check(!was_alone || lock.guarded.entered_at() - began < 200 * kMicrosecond, "a free lock was withheld for 200 us");
    await_standstill();
  });
  is_over = true;
  repair(lock, others_have_ended);
  finish(lock);
}

template <class Lock>
void use_in_child(Lock& lock) {
  spawn_some(1, 3, [&] { repeat(2, [&] { use_somehow(lock); }); });
}

// As with atfork handlers, whatever its waiters are doing.
template <class Lock>
void may_be_held_across_a_fork() {
  Lock lock;
  spawn_some(1, 4, [&] { repeat(2, [&] { use_somehow(lock); }); });
  dawdle();
  lock.lock();
  repeat(8, dawdle);
  fork();
  use_in_child(lock);
  dawdle();
  lock.unlock();
  finish(lock);
}

template <class Lock>
void survives_a_fork_at_any_step_where_it_is_free() {
  Lock lock;
  lock.count_holds();
  unsigned running = 0;
  const unsigned threads = running = spawn_some(1, 4, [&] {
    repeat(3, [&] {
      if constexpr (requires { lock.has_fibers; }) return use_somehow(lock);
      one_in(2) ? lock.use_as_thread() : lock.try_use_as_thread();
    });
    --running;
  });
  const unsigned steps = choose(choose({30U, 200U}));
  await([&] {
    for (unsigned thread = 1; thread <= threads; ++thread) {
      if (is_holder(thread)) return false;
    }
    return running == 0 || steps_of(1) + steps_of(threads) >= steps;
  });
  fork();
  use_in_child(lock);
  finish(lock);
}

// The wait goes on in the child. The handler unlocks for the holder that is gone. The pthread back end is exempt.
template <class Lock>
void survives_a_fork_in_a_waiters_signal_handler() {
  if (lock2::platform::parker() == lock2::platform::Parker::kPthread) return may_be_held_across_a_fork<Lock>();
  Lock lock;
  bool held = true;
  const auto release = [&] {
    if (std::exchange(held, false)) lock.unlock();
  };
  lock.lock();
  spawn_some(0, 2, [&] { use_somehow(lock); });
  spawn([&] {
    interruptible([&] { lock.use_as_thread(); }, choose({When::kAsleep, When::kAnyStep}),
                  [&] {
                    if (!held) return;
                    fork();
                    spawn_some(0, 2, [&] { use_somehow(lock); });
                    if (one_in(2)) return release();
                    spawn([&] {
                      repeat(3, dawdle);
                      release();
                    });
                  });
    if (has_forked()) finish(lock);
  });
  sleep_for(any_duration());
  release();
  finish(lock);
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

#define LOCK_SCENARIOS(kind, Lock)                                                            \
  LOCK_SCENARIO(kind, Lock, excludes_and_loses_no_wakeup, kNothing)                           \
  LOCK_SCENARIO(kind, Lock, survives_waiters_that_give_up, kNothing)                          \
  LOCK_SCENARIO(kind, Lock, wakes_sleepers_that_have_no_timer, kNothing)                      \
  LOCK_SCENARIO(kind, Lock, survives_long_turns, kNothing)                                    \
  LOCK_SCENARIO(kind, Lock, may_be_freed_by_its_next_owner, kNothing)                         \
  LOCK_SCENARIO(kind, Lock, serves_sleepers_in_order, kColdThreads)                           \
  LOCK_SCENARIO(kind, Lock, wakes_no_herd, kPunctualThreads)                                  \
  LOCK_SCENARIO(kind, Lock, is_left_alone_by_those_that_slept_10_ms, kPunctualThreads)        \
  LOCK_SCENARIO(kind, Lock, is_repaired_by_contention_after_threads_stop_or_vanish, kNothing) \
  LOCK_SCENARIO(kind, Lock, is_not_withheld_for_threads_that_have_stopped, kPunctualThreads)  \
  LOCK_SCENARIO(kind, Lock, may_be_held_across_a_fork, kNothing)                              \
  LOCK_SCENARIO(kind, Lock, survives_a_fork_at_any_step_where_it_is_free, kNothing)           \
  LOCK_SCENARIO(kind, Lock, survives_a_fork_in_a_waiters_signal_handler, kNothing)            \
  LOCK_SCENARIO(kind, Lock, may_be_unlocked_by_another_thread, kNothing)

}  // namespace sim
