// The condition variable. Waits here do not loop where they need not, so that one lost signal is a deadlock.
#include "lib/cond.hpp"

#include <utility>

#include "scenarios/scenario.hpp"

namespace sim {
namespace {

namespace internal = lock2::internal;
namespace platform = lock2::platform;

struct Condition {
  int wait_somehow(lock2_clock_t clock, const timespec* deadline) {
    if (!one_in(4)) return lock2_cond_wait_until(&cond, &mutex, clock, deadline);
    const CustomWaiter waiter;
    return lock2_cond_wait_with(&cond, &mutex, waiter.get(), clock, deadline);
  }

  void wait() {
    check(attempt([this] { return wait_somehow(LOCK2_CLOCK_MONOTONIC, nullptr) == 0; }), "an endless wait failed");
  }

  // Returns whether it was signalled.
  bool wait_a_while() {
    const AnyDeadline deadline;
    return attempt([&] { return deadline.met(wait_somehow(deadline.clock, &deadline.time)); });
  }

  // As the preload waits. Returns false if it was cancelled.
  bool wait_cancellably() {
    const bool signalled = attempt([this] {
      internal::CondWait wait(cond, nullptr, /*cancellable=*/true);
      unlock(mutex);
      const auto park = [&wait](internal::M& m, platform::Timeout timeout) {
        platform::AbandonHook hook;
        platform::push_abandon_hook(
            hook, [](void* cancelled) { static_cast<internal::CondWait*>(cancelled)->cancel(); }, &wait);
        const bool posted = m.park(timeout);
        platform::pop_abandon_hook(hook);
        return posted;
      };
      return cancellable([&] { wait.sleep({}, park); }, nullptr);
    });
    lock(mutex);
    return signalled;
  }

  bool wait_and_maybe_leave() { return one_in(2) ? wait_a_while() : wait_cancellably(); }

  // Runs `body` holding the mutex.
  void locked(const Action& body) {
    lock(mutex);
    guarded.use();
    body();
    guarded.use();
    unlock(mutex);
  }

  // Changes the state, and wakes from inside the mutex or after it.
  void announce(const Action& change, void (*wake)(lock2_cond_t*)) {
    const bool inside = one_in(2);
    locked([&] {
      change();
      if (inside) wake(&cond);
    });
    if (!inside) wake(&cond);
  }

  void finish() {
    join_all();
    check_idle(mutex.word, mutex.waitm);
    check(lock2_cond_is_idle(&cond), "left over: an idle condition has a waiter");
    internal::await_cancellable_waits(cond);
  }

  lock2_mutex_t& mutex = make<lock2_mutex_t>("mutex");
  lock2_cond_t& cond = make<lock2_cond_t>("cond");
  Guarded guarded;
};

// One signal for each token. A waiter that leaves without a token must not take a signal with it; one that was
// signalled and does not want the token passes it on.
void pass_tokens(Condition& condition, unsigned leavers) {
  unsigned tokens = 0;
  bool closed = false;
  unsigned hungry = spawn_some(1, 2, [&] {
    condition.locked([&] {
      while (tokens == 0) condition.wait();
      --tokens;
      --hungry;
    });
  });
  spawn_some(leavers, 2 * leavers, [&] {
    condition.locked([&] {
      if (!closed && condition.wait_and_maybe_leave()) lock2_cond_signal(&condition.cond);
    });
  });
  for (unsigned left = hungry; left != 0; --left) {
    spawn([&] { condition.announce([&] { ++tokens; }, lock2_cond_signal); });
  }
  await([&] { return hungry == 0; });
  condition.announce([&] { closed = true; }, lock2_cond_broadcast);
  condition.finish();
}

SCENARIO(cond_loses_no_signal, kNothing) {
  Condition condition;
  pass_tokens(condition, 0);
}

SCENARIO(cond_loses_no_signal_to_a_timeout_or_a_cancellation, kNothing) {
  Condition condition;
  pass_tokens(condition, 1);
}

SCENARIO(cond_broadcast_wakes_every_waiter_of_each_round, kNothing) {
  Condition condition;
  const unsigned rounds = 1 + choose(2);
  unsigned arrivals = 0;
  unsigned parties = 0;
  parties = spawn_some(2, 4, [&] {
    for (unsigned round = 1; round <= rounds; ++round) {
      condition.locked([&] {
        if (++arrivals == round * parties) lock2_cond_broadcast(&condition.cond);
        while (arrivals < round * parties) {
          if (one_in(2)) condition.wait_and_maybe_leave();
          if (arrivals < round * parties) condition.wait();
        }
      });
    }
  });
  condition.finish();
}

// The waker frees it, or the first waiter that is woken does, while others may be timing out.
SCENARIO(cond_may_be_freed_once_its_waiters_are_woken, kNothing) {
  Condition condition;
  const bool waker_frees = one_in(2);
  bool freed = false;
  const auto free_once = [&] {
    if (std::exchange(freed, true)) return;
    internal::await_cancellable_waits(condition.cond);
    destroy(condition.cond);
  };
  unsigned waiting = 0;
  const unsigned waiters = spawn_some(1, 4, [&] {
    condition.locked([&] {
      ++waiting;
      if (condition.wait_and_maybe_leave() && !waker_frees) free_once();
    });
  });
  await([&] { return waiting == waiters; });
  condition.announce([] {}, waiters == 1 && one_in(2) ? lock2_cond_signal : lock2_cond_broadcast);
  if (waker_frees) free_once();
  join_all();
}

SCENARIO(cond_may_be_freed_after_a_signal_for_each_cancellable_waiter, kNothing) {
  Condition condition;
  unsigned waiting = 0;
  const unsigned waiters = spawn_some(2, 4, [&] {
    condition.locked([&] {
      ++waiting;
      condition.wait_cancellably();
    });
  });
  await([&] { return waiting == waiters; });
  for (unsigned left = waiters; left != 0; --left) condition.announce([] {}, lock2_cond_signal);
  internal::await_cancellable_waits(condition.cond);
  destroy(condition.cond);
  join_all();
}

// A plain wait that is jumped out of leaves the mutex unlocked, and may take a signal with it.
SCENARIO(cond_survives_abandoned_waits, kNothing) {
  Condition condition;
  unsigned waiting = 0;
  const unsigned waiters = spawn_some(2, 4, [&] {
    lock(condition.mutex);
    ++waiting;
    const AnyDeadline deadline;
    const auto wait = [&] {
      lock2_cond_wait_until(&condition.cond, &condition.mutex, deadline.clock, one_in(2) ? &deadline.time : nullptr);
    };
    if (attempt([&] { return cancellable(wait, &condition.mutex.word.key); })) unlock(condition.mutex);
  });
  repeat(2, [&] { condition.announce([] {}, lock2_cond_signal); });
  await([&] { return waiting == waiters; });
  condition.announce([] {}, lock2_cond_broadcast);
  condition.finish();
}

SCENARIO(cond_signals_the_oldest_waiter, kNothing) {
  Condition condition;
  unsigned waiting = 0;
  unsigned woken = 0;
  const unsigned waiters = spawn_some(2, 5, [&] {
    condition.locked([&] {
      const unsigned ticket = waiting++;
      condition.wait();
      check(ticket == woken++, "order: a signal passed over an older waiter");
    });
  });
  for (unsigned signals = 0; signals < waiters; ++signals) {
    await([&] { return waiting > signals && woken == signals; });
    condition.announce([] {}, lock2_cond_signal);
  }
  condition.finish();
}

SCENARIO(cond_forgets_its_waiters_at_a_fork, kNothing) {
  Condition condition;
  spawn([&] { condition.locked([&] { condition.wait_and_maybe_leave(); }); });
  spawn([&] { condition.locked([&] { condition.wait_and_maybe_leave(); }); });
  spawn([&] { repeat(2, [&] { condition.announce([] {}, lock2_cond_signal); }); });
  repeat(6, dawdle);
  condition.locked([&] {
    repeat(4, dawdle);
    fork();
  });
  pass_tokens(condition, 0);
}

SCENARIO(cond_wait_restores_the_depth_of_a_recursive_mutex, kNothing) {
  auto& mutex = make<lock2_recursive_t>("recursive");
  auto& cond = make<lock2_cond_t>("cond");
  Guarded guarded;
  unsigned parties = 0;
  parties = spawn_some(2, 3, [&] {
    const unsigned depth = 1 + choose(3);
    for (unsigned held = 0; held < depth; ++held) call([&] { lock2_recursive_lock(&mutex); });
    guarded.use();
    lock2_cond_broadcast(&cond);
    while (guarded.uses() < parties) call([&] { lock2_cond_wait_recursive(&cond, &mutex); });
    check(lock2_recursive_depth(&mutex) == depth, "the depth is wrong after a wait");
    for (unsigned held = 0; held < depth; ++held) lock2_recursive_unlock(&mutex);
  });
  join_all();
}

}  // namespace
}  // namespace sim
