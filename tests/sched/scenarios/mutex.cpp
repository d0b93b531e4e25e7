// The mutex and the small mutex, and the recursive mutex and once that are built on them.
#include <lock2/small_mutex.h>

#include "scenarios/any_lock.hpp"

namespace sim {
namespace {

// A small mutex is the key alone, so it is tested in the place of a whole one.
struct Mutex {
  explicit Mutex(bool small = false) : is_small(small) {}

  [[nodiscard]] lock2_small_mutex_t* small() const { return reinterpret_cast<lock2_small_mutex_t*>(&mutex); }

  int lock_with(const lock2_waiter_t* waiter, lock2_clock_t clock, const timespec* deadline) const {
    if (is_small) return lock2_small_mutex_lock_with(small(), waiter, clock, deadline);
    return lock2_mutex_lock_with(&mutex, waiter, clock, deadline);
  }

  [[nodiscard]] bool trylock() const {
    return is_small ? lock2_small_mutex_trylock(small()) : lock2_mutex_trylock(&mutex);
  }

  bool acquire(const Wait& wait, bool as_fiber, bool may_fail) const {
    bool acquired = false;
    expecting(
        mutex, [] { return true; }, [&] { acquired = call_wait(wait, as_fiber, may_fail); });
    return acquired;
  }

  bool acquire(bool as_fiber, bool may_fail) const {
    if (may_fail && one_in(4)) return trylock();
    return acquire(std::bind_front(&Mutex::lock_with, this), as_fiber, may_fail);
  }

  void lock() const { acquire(/*as_fiber=*/false, /*may_fail=*/false); }

  void unlock() const {
    if (!is_small) return sim::unlock(mutex);
    lock2_small_mutex_unlock(small());
    work(0);
  }

  void use_if(bool acquired) {
    if (!acquired) return;
    guarded.use();
    unlock();
  }

  void use() { use_if(acquire(has_fibers && one_in(2), /*may_fail=*/false)); }
  void try_use() { use_if(acquire(has_fibers && one_in(2), /*may_fail=*/true)); }
  void use_as_thread() { use_if(acquire(/*as_fiber=*/false, /*may_fail=*/false)); }
  void try_use_as_thread() { use_if(acquire(/*as_fiber=*/false, /*may_fail=*/true)); }

  [[nodiscard]] bool seize() const {
    const timespec deadline = haste.deadline();
    bool taken = false;
    const auto call = [&] {
      taken = haste.tries ? trylock() : lock_with(nullptr, LOCK2_CLOCK_MONOTONIC, &deadline) == 0;
    };
    expecting(
        mutex, [] { return true; }, call);
    return taken;
  }

  void contend() const {
    const timespec deadline = soon();
    check(lock_with(nullptr, LOCK2_CLOCK_MONOTONIC, &deadline) == ETIMEDOUT, "exclusion: a held mutex was locked");
  }

  void count_holds() const { count_holds_of(mutex.key); }
  void check_idle() const { sim::check_idle(mutex); }
  void destroy() { sim::destroy(mutex); }

  lock2_mutex_t& mutex = make_mutex();
  bool is_small;
  Guarded guarded;
  bool has_fibers = one_in(3);
  Haste haste;
};

struct SmallMutex : Mutex {
  SmallMutex() : Mutex(/*small=*/true) {}
};

LOCK_SCENARIOS(mutex, Mutex)
LOCK_SCENARIO(mutex, Mutex, cannot_be_hogged, kPunctualThreads)

LOCK_SCENARIO(small_mutex, SmallMutex, survives_waiters_that_give_up, kNothing)
LOCK_SCENARIO(small_mutex, SmallMutex, wakes_sleepers_that_have_no_timer, kNothing)
LOCK_SCENARIO(small_mutex, SmallMutex, may_be_freed_by_its_next_owner, kNothing)
LOCK_SCENARIO(small_mutex, SmallMutex, cannot_be_hogged, kPunctualThreads)

// Every thread is hot, so most of them sleep at the turnstile. Its timer is no excuse for a lost wake-up.
SCENARIO(turnstile_lets_every_thread_through, kNothing) {
  Mutex mutex;
  start_turns(mutex.mutex);
  spawn_some(3, 6, [&] {
    repeat(3, [&] {
      make_hot();
      one_in(6) ? mutex.try_use() : mutex.use_as_thread();
    });
  });
  finish(mutex);
}

// Whoever fails must have met a holder, and a waiter that is leaving or a reservation is not one.
SCENARIO(mutex_trylock_fails_only_while_held, kNothing) {
  Mutex mutex;
  spawn_some(2, 4, [&] { repeat(2, [&] { use_somehow(mutex); }); });
  repeat(6, [&] {
    dawdle();
    without_switching([&] {
      const bool was_free = !lock2_key_is_held(&mutex.mutex.key);
      const bool acquired = mutex.trylock();
      check(acquired || !was_free, "try-lock failed on a free mutex");
      if (acquired) mutex.unlock();
    });
  });
  finish(mutex);
}

SCENARIO(mutex_loses_no_wakeup_to_a_sleeper_whose_deadline_comes, kPunctualThreads) {
  Mutex mutex;
  mutex.lock();
  const Nanos release_at = spin_clock() + kMillisecond - choose(choose({20U, 1000U}));
  spawn_sleeper([&] {
    const timespec deadline = soon();
    const auto wait = [&](const lock2_waiter_t* waiter, lock2_clock_t /*clock*/, const timespec* /*never*/) {
      mutex.use_if(mutex.lock_with(waiter, LOCK2_CLOCK_MONOTONIC, &deadline) == 0);
      return 0;
    };
    mutex.acquire(wait, mutex.has_fibers, /*may_fail=*/false);
  });
  spawn_some(1, 2, [&] { mutex.use(); });
  sleep_for(release_at - spin_clock());
  if (one_in(2)) {
    // It is woken in vain, and gives up with the others depending on it.
    without_switching([&] {
      mutex.unlock();
      check(mutex.trylock(), "try-lock failed on a free mutex");
    });
    sleep_for(any_duration());
  }
  mutex.unlock();
  finish(mutex);
}

SCENARIO(mutex_waits_nest_in_a_signal_handler, kNothing) {
  Mutex outer;
  Mutex inner;
  const auto handler = [&] {
    note_stop();
    lock2_mutex_lock(&inner.mutex);
    inner.guarded.use();
    lock2_mutex_unlock(&inner.mutex);
  };
  spawn_some(2, 3, [&] { repeat(2, [&] { interruptible([&] { outer.use(); }, When::kAnyStep, handler); }); });
  spawn([&] { repeat(3, [&] { inner.use(); }); });
  finish(outer);
  inner.check_idle();
}

SCENARIO(mutex_excludes_when_no_m_can_be_mapped, kNothing) {
  Mutex mutex;
  spawn_some(2, 5, [&] { repeat(2, [&] { use_somehow(mutex); }); });
  dawdle();
  exhaust_memory();
  finish(mutex);
}

SCENARIO(recursive_mutex_is_held_until_its_last_unlock, kNothing) {
  auto& mutex = make<lock2_recursive_t>("recursive");
  Guarded guarded;
  const auto acquire = [&] {
    const AnyDeadline deadline;
    if (one_in(2)) return lock2_recursive_lock(&mutex) == 0;
    if (one_in(2)) return lock2_recursive_trylock(&mutex);
    return deadline.met(lock2_recursive_lock_until(&mutex, deadline.clock, &deadline.time));
  };
  spawn_some(2, 4, [&] {
    repeat(2, [&] {
      check(lock2_recursive_unlock(&mutex) == EPERM, "a thread unlocked what it does not hold");
      if (!attempt(acquire)) return;
      const unsigned depth = 1 + choose(3);
      for (unsigned held = 1; held < depth; ++held) check(attempt(acquire), "the owner could not lock again");
      for (unsigned held = depth; held != 0; --held) {
        check(lock2_recursive_depth(&mutex) == held, "the depth is wrong");
        guarded.use();
        check(lock2_recursive_unlock(&mutex) == 0, "the owner could not unlock");
      }
    });
  });
  join_all();
  check_idle(mutex.mutex);
}

SCENARIO(once_succeeds_once_and_publishes_its_effects, kNothing) {
  auto& once = make<lock2_once_t>("once");
  Guarded guarded;
  unsigned successes = 0;
  spawn_some(2, 5, [&] {
    dawdle();
    while (attempt([&] { return lock2_once_begin(&once); })) {
      guarded.use();
      const bool succeeded = one_in(2);
      if (succeeded) ++successes;
      lock2_once_end(&once, succeeded);
    }
    check(successes == 1, "once was passed without exactly one success");
    guarded.use(/*exclusive=*/false);
  });
  join_all();
}

}  // namespace
}  // namespace sim
