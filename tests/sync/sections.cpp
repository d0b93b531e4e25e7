// Conditional sections, combining and guarded data.
#include <array>
#include <csignal>
#include <cstring>
#include <stdexcept>

#include "common.hpp"

namespace {

TEST(only_a_waiter_whose_predicate_holds_is_woken) {
  lock2::mutex mutex;
  int turn = -1;
  std::vector<int> order;
  Crowd crowd;
  for (int index = 0; index < 5; ++index) {
    crowd.start_asleep([&, index] {
      mutex.lock_when([&turn, index] { return turn == index; });
      order.push_back(turn--);
      mutex.unlock();
    });
  }
  const uint64_t calls = lock2_counters_get().notifications;
  for (int round = 0; round < 10; ++round) mutex.run([&] { turn -= 1; });
  assert_int_equal(lock2_counters_get().notifications, calls);
  mutex.run([&] { turn = 4; });
  crowd.join();
  assert_true((order == std::vector<int>{4, 3, 2, 1, 0}));
  assert_int_equal(lock2_counters_get().notifications, calls + 5);
  assert_false(has_awaiters(mutex.native_handle()));
}

TEST(one_change_reaches_every_waiter_that_it_satisfies) {
  lock2::guarded<bool> open;
  Crowd crowd;
  for (int index = 0; index < 70; ++index)
    crowd.start_asleep([&] { (void)open.lock_when([](bool is_open) { return is_open; }); });
  *open.lock() = true;
}

lock2::guarded<bool> gate;
const bool* const gate_is_open = &*gate.lock();
int gate_tests;  // Under the gate's mutex.

bool test_gate(bool is_open) { return ++gate_tests, is_open; }

// `wait` is given the locked gate, and is to wait until that is open.
template <class Wait>
void check_one_test_for_each_unlock(Wait wait) {
  Crowd crowd;
  for (int index = 0; index < 16; ++index) {
    crowd.start_asleep([wait] {
      auto held = gate.lock();
      wait(held);
    });
  }
  await_naps_over();
  gate.with_lock([](bool) { gate_tests = 0; });
  const int tests = gate.with_lock([](bool& is_open) { return is_open = true, gate_tests; });
  crowd.join();
  *gate.lock() = false;
  assert_int_equal(tests, 1);
}

// Waits on a Predicate whose unused bytes differ from waiter to waiter. It skips the calls that take the predicate by
// value, where the compiler may drop such bytes.
template <class Predicate, class Fill>
void await_littered(lock2::mutex& mutex, Fill fill) {
  static int garbage;
  Predicate ready;
  std::memset(static_cast<void*>(&ready), ++garbage, sizeof ready);
  fill(ready);
  while (!ready()) lock2::detail::await_once(mutex.native_handle(), ready, LOCK2_CLOCK_MONOTONIC, nullptr);
}

TEST(an_unlock_calls_equal_predicates_once) {
  const auto mutex_of = [](auto& held) { return held.as_lock().mutex(); };
  check_one_test_for_each_unlock([=](auto& held) {
    lock2_mutex_await(
        mutex_of(held)->native_handle(), [](void*) { return test_gate(*gate_is_open); }, nullptr);
  });
  check_one_test_for_each_unlock([=](auto& held) { mutex_of(held)->await([] { return test_gate(*gate_is_open); }); });
  check_one_test_for_each_unlock(
      [=](auto& held) { mutex_of(held)->await([own = gate_is_open] { return test_gate(*own); }); });
  check_one_test_for_each_unlock([](auto& held) { held.await([](bool open) { return test_gate(open); }); });

  struct Empty {
    bool operator()() const { return test_gate(*gate_is_open); }
  };
  static_assert(sizeof(lock2::detail::bound_predicate<Empty, bool>) == sizeof(void*), "guarded adds no unused byte");
  check_one_test_for_each_unlock([=](auto& held) { await_littered<Empty>(*mutex_of(held), [](Empty&) {}); });

#if LOCK2_CLEARS_PADDING
  struct Padded {
    bool operator()() const { return test_gate(*is_open == wanted); }
    bool wanted;
    const bool* is_open;
  };
  const auto fill = [](Padded& ready) { ready.wanted = true, ready.is_open = gate_is_open; };
  check_one_test_for_each_unlock([=](auto& held) { await_littered<Padded>(*mutex_of(held), fill); });
#endif
}

TEST(a_condition_wait_releases_the_mutex_to_an_awaiter) {
  lock2::mutex mutex;
  lock2::condition_variable answered;
  int step = 0;
  Crowd crowd;
  crowd.start_asleep([&] {
    const lock2::lock_guard held(mutex);
    mutex.await([&] { return step == 1; });
    step = 2;
    answered.notify_one();
  });
  lock2::unique_lock held(mutex);
  step = 1;
  answered.wait(held, [&] { return step == 2; });
}

TEST(a_bounded_queue_loses_nothing) {
  lock2_mutex_t mutex{};
  int items = 0;
  const lock2_predicate_t has_room = [](void* count) { return *static_cast<int*>(count) < 2; };
  const lock2_predicate_t has_item = [](void* count) { return *static_cast<int*>(count) > 0; };
  on_threads(8, [&](int index) {
    Fiber fiber;
    for (int moved = 0; moved < 2000;) {
      const timespec soon = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, 20 * MICROSECOND);
      lock2_mutex_lock(&mutex);
      if (lock2_mutex_await_with(&mutex, index % 2 == 0 ? has_room : has_item, &items,
                                 index % 3 == 0 ? fiber.waiter() : nullptr, LOCK2_CLOCK_MONOTONIC,
                                 index >= 6 ? &soon : nullptr) == 0) {
        items += index % 2 == 0 ? 1 : -1;
        CHECK(items >= 0 && items <= 2);
        ++moved;
      }
      lock2_mutex_unlock(&mutex);
    }
  });
  assert_int_equal(items, 0);
}

TEST(a_thread_does_not_wait_behind_a_fiber_that_only_it_can_run) {
  lock2_mutex_t mutex{};
  bool is_open = false;
  const lock2_predicate_t read = [](void* flag) { return *static_cast<bool*>(flag); };
  const auto pass = [&](const lock2_waiter_t* waiter) {
    lock2_mutex_lock(&mutex);
    const timespec deadline = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, 5 * SECOND);
    CHECK(lock2_mutex_await_with(&mutex, read, &is_open, waiter, LOCK2_CLOCK_MONOTONIC, &deadline) == 0);
    CHECK(clock_ns(LOCK2_CLOCK_MONOTONIC) < to_ns(deadline));
    lock2_mutex_unlock(&mutex);
  };
  // The fiber is ready to run once it has been resumed and the thread has got through.
  lock2::latch events(2);
  const lock2_waiter_t fiber{[](void* latch, lock2_clock_t, const timespec*) {
                               static_cast<lock2::latch*>(latch)->wait();
                               return true;
                             },
                             [](void* latch) { static_cast<lock2::latch*>(latch)->count_down(); }, &events};
  Crowd crowd;
  crowd.start_asleep([&] { pass(&fiber); });
  crowd.start_asleep([&] {
    pass(nullptr);
    events.count_down();
  });
  lock2_mutex_lock(&mutex);
  is_open = true;
  lock2_mutex_unlock(&mutex);
}

TEST(awaits_keep_to_their_deadlines_and_return_holding_the_mutex) {
  lock2::mutex mutex;
  const lock2::lock_guard held(mutex);
  check_deadlines([&](lock2_clock_t clock, const timespec* deadline) {
    return lock2_mutex_await_until(
        mutex.native_handle(), [](void*) { return errno = EILSEQ, errno = EDOM, false; }, nullptr, clock, deadline);
  });
  assert_false(mutex.await_for(1ms, [] { return false; }));
  assert_true(mutex.await_until(std::chrono::system_clock::time_point::min(), [] { return true; }));
  mutex.assert_held();
  assert_false(has_awaiters(mutex.native_handle()));
}

TEST(a_predicate_that_throws_in_an_unlock_throws_to_its_waiter) {
  lock2::mutex mutex;
  bool is_broken = false;
  Crowd crowd;
  crowd.start_asleep([&, too_large_to_copy = std::string("broken")] {
    try {
      mutex.lock_when([&is_broken, too_large_to_copy] {
        errno = EILSEQ;
        return is_broken ? throw std::runtime_error(too_large_to_copy) : false;
      });
      CHECK(false);
    } catch (const std::runtime_error& error) {
      CHECK(error.what() == too_large_to_copy);
    }
  });
  mutex.lock();
  is_broken = true;
  errno = EDOM;
  mutex.unlock();
  assert_int_equal(errno, EDOM);
  crowd.join();
  assert_true(mutex.try_lock());
  mutex.unlock();
}

// Calls `attempt(mutex, note)` until its section, which calls `note`, has been run by a holder. That holder is a signal
// handler on the caller's own thread, so that it comes during the spin on any number of CPUs.
template <class Attempt>
void until_combined(Attempt attempt) {
#ifdef LOCK2_THREAD_SANITIZER
  skip();  // It holds signals back.
#endif
  static lock2::mutex mutex;
  static thread_local std::atomic<bool> is_serving;
  static std::atomic<bool> is_released;
  std::signal(SIGALRM, [](int) {
    is_serving = true;
    lock2_run_end(mutex.native_handle());
    is_serving = false;
    is_released = true;
  });
  bool combined = false;
  for (int round = 0; !combined; ++round) {
    lock_before_alarm(mutex, round, is_released);
    attempt(mutex, [&combined] { combined = is_serving; });
  }
}

TEST(a_section_that_the_holder_runs_returns_any_kind_of_result) {
  int round = 0;
  until_combined([&](lock2::mutex& mutex, auto note) {
    ++round;
    CHECK(mutex.run([=] { return note(), 2 * round; }) == 2 * round);
  });
  until_combined(
      [&](lock2::mutex& mutex, auto note) { CHECK(&mutex.run([&]() -> int& { return note(), round; }) == &round); });
  until_combined([](lock2::mutex& mutex, auto note) {
    struct MoveOnly {
      std::string text;
      std::unique_lock<std::mutex> member{};
    };
    const auto section = [note, text = std::string(40, 'x')] { return note(), MoveOnly{text}; };
    CHECK(mutex.run(section).text == std::string(40, 'x'));
  });
  until_combined([](lock2::mutex& mutex, auto note) {
    std::array<char, 200> large{};
    large.back() = 'z';
    CHECK(mutex.run([=] { return note(), large; }) == large);
  });
}

TEST(a_section_that_the_holder_runs_throws_to_its_own_caller) {
  until_combined([](lock2::mutex& mutex, auto note) {
    try {
      mutex.run([note] { note(), throw std::out_of_range("mine"); });
      CHECK(false);
    } catch (const std::out_of_range& error) {
      CHECK(error.what() == std::string("mine"));
    }
  });
}

TEST(every_section_runs_once_beside_plain_and_timed_lockers) {
  lock2::timed_mutex mutex;
  long total = 0;
  std::atomic<long> expected{0};
  const lock2_section_t add = [](void* sum) {
    const long seen = *static_cast<long*>(sum);
    if (seen % 5000 == 0) sleep_ns(300 * MICROSECOND);
    *static_cast<long*>(sum) = seen + 1;
  };
  on_threads(6, [&](int index) {
    Fiber fiber;
    for (int round = 0; round < 20000; ++round, ++expected) {
      const timespec soon = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, 5 * MICROSECOND);
      if (index == 0) {
        const lock2::lock_guard held(mutex);
        add(&total);
      } else if (index == 1) {
        if (lock2_mutex_run_with(mutex.native_handle(), add, &total, fiber.waiter(), LOCK2_CLOCK_MONOTONIC, &soon) != 0)
          --expected;
      } else if (index == 2) {
        lock2_mutex_run(mutex.native_handle(), add, &total);
      } else {
        mutex.run([&] { add(&total); });
      }
    }
  });
  assert_int_equal(total, expected);
}

TEST(a_run_that_times_out_never_runs) {
  lock2_mutex_t mutex{};
  lock2_mutex_lock(&mutex);
  on_threads(1, [&](int) {
    const timespec soon = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, MILLISECOND);
    CHECK(lock2_mutex_run_until(
              &mutex, [](void*) { CHECK(false); }, nullptr, LOCK2_CLOCK_MONOTONIC, &soon) == ETIMEDOUT);
  });
  lock2_mutex_unlock(&mutex);
  lock2_mutex_run(
      &mutex, [](void*) {}, nullptr);
}

TEST(guarded_data_is_reached_only_under_its_lock) {
  lock2::guarded<std::vector<int>, lock2::timed_mutex> list(std::in_place, 2U, 5);
  auto held = list.lock();
  held->push_back(6);
  assert_false(on_another_thread([&] { return list.lock(lock2::try_to_lock) || list.lock(1ms); }));
  auto moved = std::move(held);
  assert_true(!held && moved);  // NOLINT(bugprone-use-after-move)
  moved.unlock();
  assert_int_equal(list.run([](std::vector<int>& items) { return items.back(); }), 6);
  assert_int_equal(list.with_lock([](std::vector<int>& items) { return items.size(); }), 3);
  static_assert(std::is_same_v<decltype(*std::as_const(list).lock()), const std::vector<int>&>);

  lock2::shared_guarded<std::string> name("lock2");
  const auto reading = name.lock_shared();
  static_assert(std::is_same_v<decltype(*reading), const std::string&>);
  assert_true(on_another_thread([&] { return name.with_lock_shared([](auto& text) { return text == "lock2"; }); }));
  assert_false(on_another_thread([&] { return static_cast<bool>(name.lock(lock2::try_to_lock)); }));
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {
      CPP_CASE(only_a_waiter_whose_predicate_holds_is_woken),
      CPP_CASE(one_change_reaches_every_waiter_that_it_satisfies),
      CPP_CASE(an_unlock_calls_equal_predicates_once),
      CPP_CASE(a_condition_wait_releases_the_mutex_to_an_awaiter),
      CPP_CASE(a_bounded_queue_loses_nothing),
      CPP_CASE(a_thread_does_not_wait_behind_a_fiber_that_only_it_can_run),
      CPP_CASE(awaits_keep_to_their_deadlines_and_return_holding_the_mutex),
      CPP_CASE(a_predicate_that_throws_in_an_unlock_throws_to_its_waiter),
      CPP_CASE(a_section_that_the_holder_runs_returns_any_kind_of_result),
      CPP_CASE(a_section_that_the_holder_runs_throws_to_its_own_caller),
      CPP_CASE(every_section_runs_once_beside_plain_and_timed_lockers),
      CPP_CASE(a_run_that_times_out_never_runs),
      CPP_CASE(guarded_data_is_reached_only_under_its_lock),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
