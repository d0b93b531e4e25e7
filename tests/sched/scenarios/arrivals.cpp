// The wait group, which is also the latch, the barrier, and lock2_wait.
#include <lock2/wait.h>

#include "scenarios/scenario.hpp"

namespace sim {
namespace {

// Calls `wait` in any way until it succeeds.
void wait_somehow(const Wait& wait, bool may_be_fiber = true) {
  while (!call_wait(wait, /*as_fiber=*/may_be_fiber && one_in(3), /*may_fail=*/one_in(3))) {
  }
}

SCENARIO(wait_group_shows_its_tasks_effects_and_may_then_be_freed, kNothing) {
  auto& group = make<lock2_wait_group_t>("group");
  auto& results = make<std::array<std::uint64_t, 4>>("results");
  const unsigned tasks = 1 + choose(4);
  lock2_wait_group_add(&group, tasks);
  for (unsigned task = 0; task < tasks; ++task) {
    spawn([&, task] {
      dawdle();
      write(&results[task], sizeof results[task]);
      lock2_wait_group_done(&group);
    });
  }
  const auto wait = [&] {
    wait_somehow(std::bind_front(lock2_wait_group_wait_with, &group));
    read(&results, sizeof results);
  };
  const unsigned other = spawn(wait);
  wait();
  join(other);
  destroy(group);
  join_all();
}

SCENARIO(wait_group_lets_others_past_waiters_that_stop_or_vanish, kNothing) {
  auto& group = make<lock2_wait_group_t>("group");
  lock2_wait_group_add(&group, 1);
  bool is_over = false;
  const auto wait = [&] { wait_somehow(std::bind_front(lock2_wait_group_wait_with, &group), /*may_be_fiber=*/false); };
  spawn_some(1, 2, [&] { stop_or_vanish(wait, When::kAnyStep, [&] { return is_over; }); });
  unsigned running = spawn_some(1, 3, [&] {
    wait();
    --running;
  });
  repeat(3, dawdle);
  lock2_wait_group_done(&group);
  await_standstill();
  check(running == 0, "hang: a waiter that stopped or vanished holds others up");
  is_over = true;
  join_all();
}

SCENARIO(barrier_keeps_its_phases_apart_as_threads_drop_out, kNothing) {
  auto& barrier = make<lock2_barrier_t>("barrier");
  const unsigned threads = 1 + choose(4);
  barrier = LOCK2_BARRIER_INIT(threads);
  struct Phases {
    Guarded guarded;
    unsigned ended = 0;
  } phases;
  const auto complete = [](void* state) {
    static_cast<Phases*>(state)->guarded.use();
    ++static_cast<Phases*>(state)->ended;
  };
  spawn_some(threads, threads, [&] {
    unsigned own = 0;
    repeat(4, [&] {
      phases.guarded.use(/*exclusive=*/false);
      const lock2_arrival_t arrival = lock2_barrier_arrive(&barrier, 1, complete, &phases);
      wait_somehow(std::bind_front(lock2_barrier_wait_with, &barrier, arrival));
      check(phases.ended == ++own, "a wait ended in the wrong phase");
    });
    lock2_barrier_arrive_and_drop(&barrier, complete, &phases);
  });
  join_all();
}

SCENARIO(barrier_may_be_freed_by_its_last_waiter, kNothing) {
  auto& barrier = make<lock2_barrier_t>("barrier");
  barrier = LOCK2_BARRIER_INIT(3);
  spawn_some(2, 2, [&] {
    dawdle();
    lock2_barrier_arrive(&barrier, 1, nullptr, nullptr);
  });
  wait_somehow(std::bind_front(lock2_barrier_wait_with, &barrier, lock2_barrier_arrive(&barrier, 1, nullptr, nullptr)));
  destroy(barrier);
  join_all();
}

// The change is a plain store. With lock2_wake_one, each waiter wakes the next. The last to see it frees the word.
SCENARIO(wait_on_a_word_misses_no_change_and_may_then_be_freed, kNothing) {
  auto& word = make<std::uint32_t>("word");
  const bool wakes_all = one_in(2);
  Guarded guarded;
  spawn([&] {
    guarded.use();
    lock2_atomic_store_u32_explicit(&word, 1, LOCK2_RELEASE);
    wakes_all ? lock2_wake_all(&word) : lock2_wake_one(&word);
  });
  const unsigned waiters = spawn_some(1, 4, [&] {
    wait_somehow(std::bind_front(lock2_wait, &word, 0));
    guarded.use(/*exclusive=*/false);
    if (!wakes_all) lock2_wake_one(&word);
  });
  for (unsigned waiter = 0; waiter < waiters; ++waiter) join(2 + waiter);
  destroy(word);
  join_all();
}

}  // namespace
}  // namespace sim
