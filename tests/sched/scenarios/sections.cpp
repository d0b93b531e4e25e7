// What a mutex's holder does for its waiters: testing their predicates, and running their sections.
#include <array>

#include "scenarios/any_lock.hpp"

namespace sim {
namespace {

// A count under a mutex. The predicates and sections take this object, which outlives every thread.
struct Shelf {
  static bool has_item(void* self) {
    static_cast<Shelf*>(self)->guarded.use(/*exclusive=*/false);
    return static_cast<Shelf*>(self)->items != 0;
  }

  static void add_item(void* self) {
    static_cast<Shelf*>(self)->guarded.use();
    ++static_cast<Shelf*>(self)->items;
  }

  void put() {
    const auto run = [this] { call([this] { lock2_mutex_run(&mutex, add_item, this); }); };
    if (one_in(2))
      return expecting(
          mutex, [] { return false; }, run);
    lock(mutex);
    add_item(this);
    unlock(mutex);
  }

  // The caller holds the mutex.
  bool await_item(bool as_fiber, bool may_fail) {
    const Wait wait = std::bind_front(lock2_mutex_await_with, &mutex, has_item, this);
    bool has_come = false;
    expecting(
        mutex, [this] { return items != 0; }, [&] { has_come = call_wait(wait, as_fiber, may_fail); });
    return has_come;
  }

  void take(bool as_fiber) {
    lock(mutex);
    while (!await_item(as_fiber, one_in(4))) check(items == 0, "an await failed with its predicate true");
    guarded.use();
    check(items-- != 0, "an await returned with its predicate false");
    unlock(mutex);
  }

  lock2_mutex_t& mutex = make_mutex();
  Guarded guarded{};
  unsigned items = 0;
};

void put_from_threads(Shelf& shelf, unsigned items) {
  if (one_in(2)) sleep_for(kNap + (one_in(2) ? kNap : choose(30) * kMicrosecond));
  spawn_some(items, items, [&] {
    dawdle();
    shelf.put();
  });
}

SCENARIO(await_brings_every_item_to_a_waiter, kNothing) {
  Shelf shelf;
  if (one_in(8)) exhaust_memory();
  put_from_threads(shelf, spawn_some(1, 3, [&] { shelf.take(one_in(3)); }));
  join_all();
  check_idle(shelf.mutex);
}

// The waiters of each shelf form a group, which some leave from its middle.
SCENARIO(await_serves_every_group_of_waiters, kNothing) {
  Shelf first;
  std::array shelves{Shelf{first.mutex}, Shelf{first.mutex}, Shelf{first.mutex}};
  std::vector<Shelf*> wanted;
  repeat(6, [&] {
    Shelf* shelf = wanted.emplace_back(&shelves[choose({0U, 0U, 0U, 1U, 1U, 2U})]);
    spawn([shelf] { shelf->take(one_in(4)); });
  });
  for (; !wanted.empty(); wanted.pop_back()) {
    repeat(2, dawdle);
    std::swap(wanted[choose(static_cast<unsigned>(wanted.size()))], wanted.back());
    wanted.back()->put();
  }
  join_all();
  check_idle(first.mutex);
}

SCENARIO(await_leaves_the_mutex_alone_after_10_ms, kPunctualThreads) {
  Shelf shelf;
  const unsigned waiter = spawn([&] {
    lock(shelf.mutex);
    shelf.await_item(/*as_fiber=*/false, /*may_fail=*/false);
    unlock(shelf.mutex);
  });
  sleep_for(100 * kMillisecond);  // The predicate itself may sleep for 5 ms each time.
  const unsigned before = steps_of(waiter);
  repeat(3, [&] {
    lock(shelf.mutex);
    unlock(shelf.mutex);
    sleep_for(kSecond);
  });
  check(steps_of(waiter) == before, "a waiter whose predicate is false was woken");
  shelf.put();
  join_all();
}

// The faulty waiter takes no item. It may be the one that an unlock calls, and then a later unlock calls the next.
SCENARIO(await_is_repaired_by_use_after_a_waiter_stops_or_vanishes, kNothing) {
  Shelf shelf;
  count_holds_of(shelf.mutex.key);
  bool is_over = false;
  spawn([&] {
    const auto look = [&] {
      lock(shelf.mutex);
      shelf.await_item(/*as_fiber=*/false, /*may_fail=*/false);
      unlock(shelf.mutex);
    };
    stop_or_vanish(look, When::kAsleep, [&] { return is_over; });
  });
  dawdle();
  unsigned running = spawn_some(1, 2, [&] {
    shelf.take(/*as_fiber=*/false);
    --running;
  });
  put_from_threads(shelf, running + 1);
  repair(shelf.mutex, [&] { return running == 0; });
  is_over = true;
  repair(shelf.mutex, others_have_ended);
}

SCENARIO(await_calls_no_predicate_of_a_vanished_waiter_after_its_deadline, kNothing) {
  Shelf shelf;
  count_holds_of(shelf.mutex.key);
  bool is_late = false;
  const auto is_never_true = [](void* late) {
    check(!*static_cast<bool*>(late), "a predicate was called after its waiter's deadline");
    return false;
  };
  spawn([&] {
    const timespec deadline = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, 3 * kNap);
    const auto wait = [&] {
      lock(shelf.mutex);
      call([&] { lock2_mutex_await_until(&shelf.mutex, is_never_true, &is_late, LOCK2_CLOCK_MONOTONIC, &deadline); });
      unlock(shelf.mutex);
    };
    if (!abandonable(wait, When::kAsleep)) note_stop();
  });
  join_all();
  sleep_for(3 * kNap);
  is_late = true;
  put_from_threads(shelf, spawn_some(1, 2, [&] { shelf.take(/*as_fiber=*/false); }));
  repair(shelf.mutex, others_have_ended);
}

SCENARIO(await_forgets_the_waiters_of_a_forked_parent, kNothing) {
  Shelf shelf;
  const auto is_never_true = [](void* /*argument*/) {
    check(!has_forked(), "the child ran a predicate of its parent's");
    return false;
  };
  spawn_sleeper([&] { call([&] { lock2_mutex_lock_when(&shelf.mutex, is_never_true, nullptr); }); });
  lock(shelf.mutex);
  fork();
  unlock(shelf.mutex);
  put_from_threads(shelf, spawn_some(1, 2, [&] { shelf.take(/*as_fiber=*/false); }));
  join_all();
}

SCENARIO(run_runs_each_section_once, kNothing) {
  Shelf shelf;
  unsigned puts = 0;
  spawn_some(2, 6, [&] {
    repeat(3, [&] {
      shelf.put();
      ++puts;
    });
  });
  join_all();
  check(shelf.items == puts, "a section was lost, or ran twice");
  check_idle(shelf.mutex);
}

// The last section's caller frees the mutex, though another thread may have run that section.
SCENARIO(run_lets_the_last_user_free_the_mutex, kNothing) {
  auto& mutex = make_mutex();
  struct Reference {
    unsigned* users;
    bool was_last;
  };
  const lock2_section_t drop = [](void* address) {
    Reference& reference = *static_cast<Reference*>(address);
    work(0);
    reference.was_last = --*reference.users == 0;
  };
  unsigned users = 2 + choose(3);
  spawn_some(users, users, [&] {
    Reference reference{&users, false};
    call([&] { lock2_mutex_run(&mutex, drop, &reference); });
    if (reference.was_last) destroy(mutex);
  });
  join_all();
}

// The fault comes while the mutex is held, since a thread that serves others is a holder until it has answered them.
SCENARIO(run_is_repaired_by_use_after_a_waiter_stops, kNothing) {
  Shelf shelf;
  bool is_held = true;
  bool is_over = false;
  lock(shelf.mutex);
  spawn([&] {
    const auto run = [&] { call([&] { lock2_mutex_run(&shelf.mutex, Shelf::add_item, &shelf); }); };
    interruptible(run, When::kAnyStep, [&] {
      if (!is_held) return;
      note_stop();
      await([&] { return is_over; });
    });
  });
  unsigned running = spawn_some(1, 4, [&] {
    repeat(2, [&] { shelf.put(); });
    --running;
  });
  repeat(8, dawdle);
  is_held = false;
  lock2_run_end(&shelf.mutex);
  repair(shelf.mutex, [&] { return running == 0; });
  is_over = true;
  repair(shelf.mutex, others_have_ended);
}

// After 50 minutes, the 32 bits of an offer's time have wrapped around.
SCENARIO(run_leaves_alone_the_section_of_a_waiter_that_stopped_long_ago, kNothing) {
  auto& mutex = make_mutex();
  const lock2_section_t section = [](void* is_stopped) {
    check(!*static_cast<bool*>(is_stopped), "a stale offer was run");
  };
  bool is_held = true;
  bool is_over = false;
  lock(mutex);
  spawn_some(4, 6, [&] {
    bool is_stopped = false;
    interruptible([&] { call([&] { lock2_mutex_run(&mutex, section, &is_stopped); }); }, When::kAnyStep,
                  [&] {
                    if (!is_held) return;
                    note_stop();
                    is_stopped = true;
                    await([&] { return is_over; });
                    is_stopped = false;
                  });
  });
  await_standstill();
  sleep_for(one_in(2) ? 2 * kMillisecond : 50 * (60 * kSecond));
  is_held = false;
  lock2_run_end(&mutex);
  is_over = true;
  repair(mutex, others_have_ended);
}

// Waiters come back for more, so that broadcasts meet a crowd, which has no mutex to be requeued to.
SCENARIO(cond_wait_any_loses_no_signal, kNothing) {
  Shelf shelf;
  auto& cond = make<lock2_cond_t>("cond");
  const auto release = [](void* mutex) { lock2_mutex_unlock(static_cast<lock2_mutex_t*>(mutex)); };
  const unsigned rounds = 1 + choose(3);
  const unsigned waiters = spawn_some(1, 6, [&] {
    for (unsigned round = 0; round < rounds; ++round) {
      for (lock(shelf.mutex); shelf.items <= round; lock(shelf.mutex)) {
        const auto wait = [&] {
          lock2_cond_wait_any(&cond, release, &shelf.mutex, nullptr, LOCK2_CLOCK_MONOTONIC, nullptr);
        };
        waiting_for(
            &cond, [&] { return !is_held(shelf.mutex.key) && shelf.items > round; }, [&] { call(wait); });
      }
      unlock(shelf.mutex);
    }
  });
  for (unsigned round = 0; round < rounds; ++round) {
    sleep_for(any_duration());
    lock(shelf.mutex);
    ++shelf.items;
    waiters == 1 ? lock2_cond_signal(&cond) : lock2_cond_broadcast(&cond);
    unlock(shelf.mutex);
  }
  join_all();
}

}  // namespace
}  // namespace sim
