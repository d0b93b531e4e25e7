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
    if (!has_fibers || one_in(2)) return lock2_cond_wait_until(&cond, &mutex, clock, deadline);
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
      internal::CondWait wait(cond, nullptr);
      unlock(mutex);
      const auto sleep = [&] {
        work(0);  // Where a cancellation that was pending lands.
        if (!wait.spin()) wait.sleep({});
        work(0);  // Or one that comes just after the wake-up.
      };
      const bool returned = abandonable(sleep, choose({When::kSoon, When::kAnyStep}));
      if (!returned) wait.cancel();
      return returned;
    });
    lock(mutex);
    if (internal::Relay relay(&cond); signalled && relay.take_share()) {
      unlock(mutex);
      relay.wake_share();
      lock(mutex);
    }
    return signalled;
  }

  bool wait_and_maybe_leave() { return platform::replaces_libc() && one_in(2) ? wait_cancellably() : wait_a_while(); }

  // Runs `body`, which cannot block for long once `is_due` holds and the mutex is free.
  void expecting(const std::function<bool()>& is_due, const Action& body) const {
    waiting_for(
        &mutex, [&] { return is_due() && (mutex.word.key & LOCK2_KEY_LOCKED) == 0; }, body);
  }

  // Runs `body` holding the mutex.
  void locked(const Action& body) {
    expecting([] { return true; }, [this] { lock(mutex); });
    guarded.use();
    expecting([] { return false; }, body);  // A wait in there may be the one to look at the mutex.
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
    check_idle(mutex.word);
    lock2_cond_broadcast(&cond);
    check(lock2_cond_is_idle(&cond) || (lock2_cond_signal(&cond), lock2_cond_is_idle(&cond)),
          "left over: signals to an idle condition stay on the slow path");
  }

  lock2_mutex_t& mutex = make<lock2_mutex_t>("mutex");
  lock2_cond_t& cond = make<lock2_cond_t>("cond");
  Guarded guarded;
  bool has_fibers = !platform::replaces_libc() && one_in(2);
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

// A pool: the same waiters are broadcast to round after round, which lets the first of them wake the rest.
class Crowd {
 public:
  void spawn_members(unsigned least, unsigned most) {
    size_ += spawn_some(least, most, [this] { attend(); });
  }

  // It may stop or vanish in the second round, and is not waited for.
  unsigned spawn_faulty_member() {
    ++size_;
    return spawn([this] {
      condition.locked([this] { wait_out(0); });
      --size_;
      const auto wait_once = [this] {
        if (round_ == 1) call([this] { lock2_cond_wait(&condition.cond, &condition.mutex); });
      };
      stop_or_vanish([&] { condition.locked(wait_once); }, When::kAnyStep, [] { return false; });
    });
  }

  // Mostly once all are waiting, at times until their naps have ended.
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
      const auto wait = [&] {
        if (!one_in(4)) return condition.wait();
        condition.wait_and_maybe_leave();
      };
      condition.expecting([&] { return announced_ > round; }, wait);
    }
  }

  unsigned rounds_ = 2 + choose(2);
  unsigned size_ = 0;
  unsigned waiting_ = 0;
  unsigned round_ = 0;
  unsigned announced_ = 0;
};

SCENARIO(cond_crowd_is_woken_in_full_and_may_then_be_freed, kNothing) {
  Crowd crowd;
  crowd.spawn_members(3, 6);
  crowd.lead();
  if (one_in(2)) destroy(crowd.condition.cond);
  join_all();
}

SCENARIO(cond_crowd_leaves_nothing_that_takes_a_later_signal, kNothing) {
  Crowd crowd;
  crowd.spawn_members(3, 3);
  crowd.lead();
  if (one_in(2)) {
    write(&crowd.condition.cond, sizeof crowd.condition.cond);
    crowd.condition.cond = {};
  }
  pass_tokens(crowd.condition, 0, 2);
}

SCENARIO(cond_crowd_survives_a_member_that_stops_or_vanishes, kNothing) {
  Crowd crowd;
  count_holds(std::bind_front(holds_in, std::cref(crowd.condition.mutex.word)));
  const unsigned faulty = crowd.spawn_faulty_member();
  crowd.spawn_members(2, 4);
  spawn([&] { crowd.lead(); });
  await_standstill();
  if (platform::replaces_libc() || was_overtaken(faulty)) {
    crowd.condition.locked([] {});
    await_standstill();
  }
  check(others_have_ended(/*except=*/faulty), "hang: a member that stopped or vanished holds the crowd up");
  end_others();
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
      if (one_in(2)) return condition.wait();
      if (condition.wait_and_maybe_leave() && announced && !waker_frees) free_once();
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
SCENARIO(cond_may_be_replaced_by_a_fresh_one_at_its_address, kNothing) {
  Condition condition;
  unsigned waiting = 0;
  const unsigned waiters = spawn_some(1, 2, [&] {
    condition.locked([&] {
      ++waiting;
      if (one_in(2)) return condition.wait();
      condition.wait_a_while();
    });
  });
  await([&] { return waiting == waiters; });
  condition.announce([] {}, lock2_cond_broadcast);
  write(&condition.cond, sizeof condition.cond);
  condition.cond = {};
  pass_tokens(condition, 0, 2);
}

// The faulty waiter may take one signal with it, and the faulty signaller may not deliver its own.
SCENARIO(cond_survives_a_thread_that_stops_or_vanishes, kNothing) {
  Condition condition;
  count_holds(std::bind_front(holds_in, std::cref(condition.mutex.word)));
  bool is_open = false;
  bool is_over = false;
  unsigned hungry = spawn_some(1, 3, [&] {
    condition.locked([&] {
      while (!is_open) condition.wait();
      --hungry;
    });
  });
  const unsigned waiters = hungry;
  const auto wake = one_in(2) ? lock2_cond_signal : lock2_cond_broadcast;
  const auto resumes = [&] { return is_over; };
  const auto wait = [&] {
    if (!is_open) call([&] { lock2_cond_wait(&condition.cond, &condition.mutex); });
  };
  const unsigned faulty = spawn([&] {
    if (one_in(2)) return stop_or_vanish([&] { condition.locked(wait); }, When::kAnyStep, resumes);
    repeat(3, dawdle);
    if (one_in(2)) condition.locked([&] { is_open = true; });
    stop_or_vanish([&] { wake(&condition.cond); }, When::kSoon, resumes);
  });
  repeat(4, dawdle);
  if (one_in(2)) await_standstill();
  spawn([&] {
    condition.announce([&] { is_open = true; }, wake);
    for (unsigned left = wake == lock2_cond_signal ? waiters : 0; left != 0; --left) wake(&condition.cond);
  });
  await_standstill();
  if (hungry != 0 && (platform::replaces_libc() || was_overtaken(faulty))) {
    condition.locked([] {});
    await_standstill();
  }
  check(hungry == 0, "hang: a thread that stopped or vanished holds a condition's waiters up");
  is_over = true;
  join_all();
}

// Waiters that time out stay counted, and their news reaches the condition by way of a shared bucket.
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

// On POSIX semaphores every signal wakes them all.
SCENARIO(cond_signals_the_oldest_sleeper, kPunctualThreads) {
  Condition condition;
  if (platform::parker() == platform::Parker::kSemaphore) return pass_tokens(condition, 1, 2);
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
