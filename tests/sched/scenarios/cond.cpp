// The condition variable. Waits here do not loop where they need not, so that one lost signal is a deadlock.
#include "lib/cond.hpp"

#include <utility>

#include "scenarios/any_lock.hpp"

namespace sim {
namespace {

namespace internal = lock2::internal;

struct Condition {
  bool wait(bool may_fail = false) {
    return call_wait(std::bind_front(lock2_cond_wait_with, &cond, &mutex), has_fibers && one_in(2), may_fail);
  }

  // Returns whether it was signalled.
  bool wait_a_while() { return wait(/*may_fail=*/true); }

  // As the preload waits. Returns false if it was cancelled.
  bool wait_cancellably() {
    const auto block = [](internal::CondWait& wait, const internal::Deadline& deadline) {
      const auto sleep = [&] {
        work(0);  // Where a cancellation that was pending lands.
        internal::spin_or_sleep(wait, deadline);
        work(0);  // Or one that comes just after the wake-up.
      };
      const bool returned = abandonable(sleep, choose({When::kSoon, When::kAnyStep}));
      if (!returned) wait.cancel();
      return returned;
    };
    return attempt([&] {
      return internal::wait_on(cond, internal::PlainLock{mutex, nullptr}, nullptr, {}, block) == 0;
    });
  }

  bool wait_and_maybe_leave() { return has_futex() && one_in(2) ? wait_cancellably() : wait_a_while(); }

  // Runs `body` holding the mutex.
  void locked(const Action& body) {
    lock(mutex);
    guarded.use();
    expecting(
        mutex, [] { return false; }, body);  // A wait in there may be the one to look at the mutex.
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
    check_idle(mutex);
    lock2_cond_broadcast(&cond);
    check(lock2_cond_is_idle(&cond), "left over: signals to an idle condition stay on the slow path");
  }

  // Puts another condition at its address: a new one, or a copy that was saved while it was idle.
  void overwrite(const lock2_cond_t& value) {
    write(&cond, sizeof cond);
    cond = value;
  }

  lock2_cond_t& cond = make<lock2_cond_t>("cond");
  lock2_mutex_t& mutex = make_mutex();
  Guarded guarded{};
  bool has_fibers = one_in(3);
};

// One signal for each token. A waiter that leaves without a token must not take a signal with it; one that was
// signalled and does not want the token passes it on.
void pass_tokens(Condition& condition, unsigned leavers, unsigned most_takers) {
  unsigned tokens = 0;
  bool closed = false;
  unsigned hungry = spawn_some(1, most_takers, [&] {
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
  pass_tokens(condition, 0, 3);
}

SCENARIO(cond_loses_no_signal_to_a_timeout_or_a_cancellation, kNothing) {
  Condition condition;
  pass_tokens(condition, 1, 2);
}

SCENARIO(cond_loses_no_signal_to_the_oldest_sleeper_as_it_leaves, kNothing) {
  Condition condition;
  bool is_signalled = false;
  bool has_come = false;
  spawn([&] {
    condition.locked([&] {
      has_come = true;
      if (condition.wait_and_maybe_leave()) lock2_cond_signal(&condition.cond);
    });
  });
  await([&] { return has_come; });
  const unsigned second = spawn_sleeper([&] {
    condition.locked([&] {
      while (!is_signalled) condition.wait();
    });
  });
  condition.announce([&] { is_signalled = true; }, lock2_cond_signal);
  join(second);
  condition.announce([] {}, lock2_cond_broadcast);
  condition.finish();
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

// A pool: the same waiters are broadcast to round after round, which requeues them to the mutex.
class Crowd {
 public:
  Crowd() = default;
  explicit Crowd(lock2_cond_t& cond) : condition{cond} {}

  void spawn_members(unsigned least, unsigned most) {
    size_ += spawn_some(least, most, [this] { attend(); });
  }

  // Mostly once all are waiting.
  void lead() {
    for (unsigned round = 0; round < rounds_; ++round) {
      if (round == 0 || !one_in(4)) await([this] { return waiting_ >= size_; });
      dawdle();
      const auto next_round = [this] {
        ++round_;
        waiting_ = 0;
      };
      condition.announce(next_round, lock2_cond_broadcast);
      announced_ = round_;
    }
  }

  Condition condition;

 private:
  void attend() {
    for (unsigned round = 0; round < rounds_; round = round_) {
      condition.locked([&] { wait_out(round); });
    }
  }

  void wait_out(unsigned round) {
    if (round_ == round) ++waiting_;
    while (round_ == round) {
      const auto wait = [&] { !one_in(6) ? condition.wait() : condition.wait_and_maybe_leave(); };
      expecting(
          condition.mutex, [&] { return announced_ > round; }, wait);
    }
  }

  unsigned rounds_ = 1 + choose(2);
  unsigned size_ = 0;
  unsigned waiting_ = 0;
  unsigned round_ = 0;
  unsigned announced_ = 0;
};

SCENARIO(cond_crowd_is_woken_in_full_and_may_then_be_freed, kNothing) {
  Crowd crowd;
  crowd.spawn_members(3, 5);
  spawn_some(0, 2, [&] { repeat(3, [&] { crowd.condition.locked([] {}); }); });
  crowd.lead();
  if (one_in(2)) destroy(crowd.condition.cond);
  join_all();
}

SCENARIO(cond_crowd_leaves_nothing_that_takes_a_later_signal, kNothing) {
  Crowd crowd;
  crowd.spawn_members(3, 3);
  crowd.lead();
  if (one_in(2)) crowd.condition.overwrite({});
  pass_tokens(crowd.condition, 0, 2);
}

// The second crowd begins to wait while the first is still waking, at times on a new condition at the same address.
SCENARIO(cond_crowd_is_requeued_only_to_its_own_mutex, kNothing) {
  Crowd first;
  first.spawn_members(2, 3);
  first.lead();
  if (one_in(2)) first.condition.overwrite({});
  Crowd second(first.condition.cond);
  second.spawn_members(2, 4);
  second.lead();
  second.condition.finish();
}

SCENARIO(cond_crowds_may_wait_with_two_mutexes_at_once, kNothing) {
  Crowd first;
  Crowd second(first.condition.cond);
  first.spawn_members(2, 3);
  second.spawn_members(1, 3);
  spawn([&] { second.lead(); });
  first.lead();
  first.condition.finish();
}

SCENARIO(cond_is_not_polled, kPunctualThreads) {
  Crowd crowd;
  crowd.spawn_members(3, 3);
  crowd.lead();
  bool is_over = false;
  const unsigned last = 3 + spawn_some(1, 3, [&] {
                          crowd.condition.locked([&] {
                            while (!is_over) crowd.condition.wait();
                          });
                        });
  sleep_for(100 * kMillisecond);
  const unsigned before = steps_of(last);
  sleep_for(10 * kSecond);
  check(steps_of(last) == before, "polling: a waiter ran again with no signal");
  crowd.condition.announce([&] { is_over = true; }, lock2_cond_broadcast);
  crowd.condition.finish();
}

// The waker frees it, or the first waiter that is woken does, while others may be timing out.
SCENARIO(cond_may_be_freed_once_its_waiters_are_woken, kNothing) {
  Condition condition;
  const bool waker_frees = one_in(2);
  bool announced = false;
  bool freed = false;
  const auto free_once = [&] {
    if (!std::exchange(freed, true)) destroy(condition.cond);
  };
  unsigned waiting = 0;
  const unsigned waiters = spawn_some(1, 4, [&] {
    condition.locked([&] {
      ++waiting;
      const bool signalled = one_in(2) ? condition.wait() : condition.wait_and_maybe_leave();
      if (signalled && announced && !waker_frees) free_once();
    });
  });
  await([&] { return waiting == waiters; });
  const auto wake = waiters == 1 && one_in(2) ? lock2_cond_signal : lock2_cond_broadcast;
  if (waker_frees) {
    condition.announce([] {}, wake);
    free_once();
  } else {
    condition.locked([&] {
      announced = true;
      wake(&condition.cond);
    });
  }
  join_all();
}

// The first waiters may still be on their way to sleep when others begin to wait at the same address.
SCENARIO(cond_may_be_replaced_by_a_fresh_one_or_restored_from_a_copy, kNothing) {
  Condition condition;
  if (one_in(2)) {
    condition.locked([&] { condition.wait_a_while(); });
    lock2_cond_broadcast(&condition.cond);
  }
  const lock2_cond_t saved = condition.cond;
  unsigned waiting = 0;
  const unsigned waiters = spawn_some(1, 2, [&] {
    condition.locked([&] {
      ++waiting;
      condition.wait(/*may_fail=*/one_in(2));
    });
  });
  await([&] { return waiting == waiters; });
  condition.announce([] {}, lock2_cond_broadcast);
  condition.overwrite(saved);
  pass_tokens(condition, 0, 2);
}

// Sleepers may depend on a faulty signaller until the next broadcast that finds a waiter, and on a faulty waiter until
// the mutex is next contended.
SCENARIO(cond_is_repaired_by_use_after_a_thread_stops_or_vanishes, kNothing) {
  Condition condition;
  count_holds_of(condition.mutex.key);
  bool is_open = false;
  bool is_over = false;
  unsigned hungry = spawn_some(1, 4, [&] {
    condition.locked([&] {
      while (!is_open) condition.wait();
      --hungry;
    });
  });
  const auto resumes = [&] { return is_over; };
  const auto wait = [&] {
    if (!is_open) call([&] { lock2_cond_wait(&condition.cond, &condition.mutex); });
  };
  spawn([&] {
    if (one_in(2)) return stop_or_vanish([&] { condition.locked(wait); }, When::kAnyStep, resumes);
    repeat(3, dawdle);
    stop_or_vanish([&] { (one_in(2) ? lock2_cond_signal : lock2_cond_broadcast)(&condition.cond); }, When::kSoon,
                   resumes);
  });
  await_standstill();
  end_interrupts();
  condition.announce(
      [&] {
        while (is_disturbed() && lock2_cond_is_idle(&condition.cond)) condition.wait_a_while();
        is_open = true;
      },
      lock2_cond_broadcast);
  repair(condition.mutex, [&] { return hungry == 0; });
  is_over = true;
  repair(condition.mutex, others_have_ended);
}

// Waiters that time out stay counted, and their next wait takes the same place in the count.
SCENARIO(cond_loses_no_signal_among_repeated_timeouts, kNothing) {
  Condition condition;
  unsigned tokens = 0;
  const unsigned each = 1 + choose(3);
  const unsigned takers = spawn_some(1, 3, [&] {
    for (unsigned left = each; left != 0; --left) {
      condition.locked([&] {
        for (unsigned tries = choose(3); tokens == 0 && tries != 0; --tries) condition.wait_a_while();
        while (tokens == 0) condition.wait();
        --tokens;
      });
    }
  });
  for (unsigned giver = 0; giver < takers; ++giver) {
    spawn([&] {
      for (unsigned left = each; left != 0; --left) {
        dawdle();
        condition.announce([&] { ++tokens; }, lock2_cond_signal);
      }
    });
  }
  condition.finish();
}

// A signal is for a thread that waited before it, not for one that came after.
SCENARIO(cond_signal_is_not_stolen_by_a_later_waiter, kNothing) {
  Condition condition;
  bool is_waiting = false;
  bool is_signalled = false;
  bool is_over = false;
  const unsigned first = spawn([&] {
    condition.locked([&] {
      is_waiting = true;
      while (!is_signalled) condition.wait();
    });
  });
  await([&] { return is_waiting; });
  dawdle();
  const auto wait_later = [&] {
    set_priority(static_cast<int>(choose(2)));
    condition.locked([&] {
      while (!is_over) condition.wait();
    });
  };
  condition.locked([&] {
    is_signalled = true;
    spawn_some(1, 3, wait_later);
    lock2_cond_signal(&condition.cond);
  });
  join(first);
  condition.announce([&] { is_over = true; }, lock2_cond_broadcast);
  condition.finish();
}

SCENARIO(cond_signals_the_oldest_sleeper, kPunctualThreads) {
  Condition condition;
  condition.has_fibers = false;
  unsigned waiters = 0;
  unsigned woken = 0;
  repeat(5, [&] {
    spawn([&] {
      condition.locked([&] {
        const unsigned ticket = waiters++;
        condition.wait();
        check(ticket == woken++, "order: a signal passed over an older sleeper");
      });
    });
    await_standstill();
  });
  for (unsigned signals = 1; signals <= waiters; ++signals) {
    condition.announce([] {}, lock2_cond_signal);
    await_standstill();
    check(woken == signals, "a signal did not wake exactly one sleeper");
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
  pass_tokens(condition, 0, 2);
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
