// The mutex, and the recursive mutex and once that are built on it.
#include "scenarios/any_lock.hpp"

namespace sim {
namespace {

struct Mutex {
  bool acquire(const std::function<bool()>& call) {
    bool acquired = false;
    waiting_for(
        &mutex, [this] { return !is_held; }, [&] { acquired = attempt(call); });
    if (acquired) is_held = true;
    return acquired;
  }

  void lock() {
    acquire([this] {
      lock2_mutex_lock(&mutex);
      return true;
    });
  }

  void unlock() {
    is_held = false;
    lock2_mutex_unlock(&mutex);
    work(0);  // Others may run while its store is still buffered.
  }

  int lock_until(bool as_fiber, lock2_clock_t clock, const timespec* deadline) {
    if (!as_fiber) return lock2_mutex_lock_until(&mutex, clock, deadline);
    const CustomWaiter waiter;
    return lock2_mutex_lock_with(&mutex, waiter.get(), clock, deadline);
  }

  void use_if(const std::function<bool()>& call) {
    if (!acquire(call)) return;
    guarded.use();
    unlock();
  }

  void use(bool as_fiber) {
    use_if([&] { return lock_until(as_fiber, LOCK2_CLOCK_MONOTONIC, nullptr) == 0; });
  }

  void try_use(bool as_fiber) {
    use_if([&] {
      const AnyDeadline deadline;
      return one_in(4) ? lock2_mutex_trylock(&mutex)
                       : deadline.met(lock_until(as_fiber, deadline.clock, &deadline.time));
    });
  }

  void use() { use(has_fibers && one_in(2)); }
  void try_use() { try_use(has_fibers && one_in(2)); }
  void use_as_thread() { use(/*as_fiber=*/false); }
  void try_use_as_thread() { try_use(/*as_fiber=*/false); }

  void count_holds() const { sim::count_holds(std::bind_front(holds_in, std::cref(mutex.word))); }
  void check_idle() const { sim::check_idle(mutex.word); }
  void destroy() { sim::destroy(mutex); }

  lock2_mutex_t& mutex = make<lock2_mutex_t>("mutex");
  Guarded guarded;
  bool has_fibers = !replaces_libc() && one_in(2);
  bool is_held = false;
};

LOCK_SCENARIOS(mutex, Mutex)
LOCK_SCENARIO(mutex, Mutex, cannot_be_hogged, kPunctualThreads)

// Whoever fails must have met a holder, and a waiter that is leaving or a reservation is not one.
SCENARIO(mutex_trylock_fails_only_while_held, kNothing) {
  Mutex mutex;
  spawn_some(2, 4, [&] { repeat(2, [&] { use_somehow(mutex); }); });
  repeat(6, [&] {
    dawdle();
    without_switching([&] {
      const bool was_free = lock2_word_holder(&mutex.mutex.word) != LOCK2_KEY_LOCKED;
      const bool acquired = lock2_mutex_trylock(&mutex.mutex);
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
    const timespec deadline = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, kMillisecond);
    mutex.use_if([&] { return mutex.lock_until(mutex.has_fibers, LOCK2_CLOCK_MONOTONIC, &deadline) == 0; });
  });
  spawn_some(1, 2, [&] { mutex.use(); });
  sleep_for(release_at - spin_clock());
  mutex.unlock();
  finish(mutex);
}

SCENARIO(mutex_waits_nest_in_a_signal_handler, kNothing) {
  Mutex outer;
  Mutex inner;
  const auto handler = [&] {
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
  check_idle(mutex.mutex.word);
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
