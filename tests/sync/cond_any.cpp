#include "common.hpp"

namespace {

using Condition = lock2::condition_variable_any;

TEST(it_waits_with_a_lock_of_any_kind) {
  std::mutex mutex;
  Condition changed;
  int turn = 0;
  on_threads(3, [&](int index) {
    const std::lock_guard held(mutex);
    for (int round = 0; round < 1000; ++round, ++turn, changed.notify_all())
      changed.wait(mutex, [&] { return turn % 3 == index; });
  });
  assert_int_equal(turn, 3000);
}

TEST(readers_may_wait_together) {
  lock2::shared_mutex mutex;
  Condition changed;
  int edition = 0;
  std::atomic<int> seen{0};
  const Crowd readers(4, [&](int) {
    lock2::shared_lock held(mutex);
    for (int next = 1; next <= 500; ++next, ++seen) changed.wait(held, [&] { return edition == next; });
  });
  for (int next = 1; next <= 500; ++next) {
    mutex.lock();
    edition = next;
    mutex.unlock();
    changed.notify_all();
    while (seen != 4 * next) std::this_thread::yield();
  }
}

TEST(a_broadcast_reaches_a_crowd) {
  lock2_cond_t cond{};
  lock2_mutex_t mutex{};
  const auto unlock = [](void* held) LOCK2_UNCHECKED { lock2_mutex_unlock(static_cast<lock2_mutex_t*>(held)); };
  int arrivals = 0;
  on_threads(24, [&](int) {
    for (int round = 1; round <= 100; ++round) {
      lock2_mutex_lock(&mutex);
      if (++arrivals == 24 * round) lock2_cond_broadcast(&cond);
      while (arrivals < 24 * round) {
        lock2_cond_wait_any(&cond, unlock, &mutex, nullptr, LOCK2_CLOCK_MONOTONIC, nullptr);
        lock2_mutex_lock(&mutex);
      }
      lock2_mutex_unlock(&mutex);
    }
  });
  assert_int_equal(arrivals, 2400);
}

TEST(waits_keep_to_their_deadlines_and_return_holding_the_lock) {
  lock2_cond_t cond{};
  int unlocks = 0;
  check_deadlines([&](lock2_clock_t clock, const timespec* deadline) {
    return lock2_cond_wait_any(
        &cond, [](void* count) { ++*static_cast<int*>(count); }, &unlocks, nullptr, clock, deadline);
  });
  assert_int_equal(unlocks, 5);

  lock2::recursive_mutex mutex;
  lock2::unique_lock held(mutex);
  Condition never;
  const lock2::stop_source source;
  assert_true(never.wait_for(held, 1ms) == lock2::cv_status::timeout);
  assert_true(never.wait_until(held, std::chrono::system_clock::now()) == lock2::cv_status::timeout);
  assert_false(never.wait_for(held, 1ms, [] { return false; }));
  assert_false(never.wait_for(held, source.get_token(), 1ms, [] { return false; }));
  assert_false(never.wait_until(held, source.get_token(), std::chrono::steady_clock::now(), [] { return false; }));
  assert_true(held.owns_lock());
}

TEST(a_request_to_stop_ends_a_wait_whenever_it_comes) {
  lock2::mutex mutex;
  Condition never;
  for (int round = 0; round < 1000; ++round) {
    std::atomic<bool> is_near{false};
    const lock2::jthread worker([&](const lock2::stop_token& token) {
      lock2::unique_lock held(mutex);
      CHECK(!never.wait(held, token, [&] { return is_near = true, false; }));
      CHECK(held.owns_lock() && token.stop_requested());
    });
    while (round % 3 != 0 && !is_near) lock2::this_thread::yield();
    if (round % 50 == 1) lock2::this_thread::sleep_for(200us);
  }
}

// The work and the stop both come just after the predicate's first look.
TEST(a_stopped_wait_sees_what_was_published_before_the_stop) {
  lock2::mutex mutex;
  lock2::unique_lock held(mutex);
  Condition changed;
  const auto sees_the_work = [](auto wait) {
    lock2::stop_source source;
    return wait(source.get_token(), [&] { return !source.request_stop(); });
  };
  assert_true(sees_the_work([&](auto token, auto ready) { return changed.wait(held, token, ready); }));
  assert_true(sees_the_work([&](auto token, auto ready) { return changed.wait_for(held, token, 1h, ready); }));
  assert_true(sees_the_work([&](auto token, auto ready) {
    return changed.wait_until(held, token, std::chrono::system_clock::now() + 1h, ready);
  }));
}

// The notification comes in time, but the waiter gets its mutex back only after the deadline.
template <class AnyCondition, class Wait>
void check_late_return(Wait wait) {
  lock2::mutex mutex;
  AnyCondition changed;
  lock2::unique_lock held(mutex);
  const Crowd notifier(1, [&](int) {
    const lock2::lock_guard kept(mutex);
    changed.notify_one();
    lock2::this_thread::sleep_for(30ms);
  });
  const lock2::cv_status status = wait(changed, held, 20ms);
  held.unlock();
  assert_true(status == lock2::cv_status::timeout);
}

TEST(a_wait_that_returns_after_its_deadline_reports_a_timeout) {
  const auto wait_for = [](auto& changed, auto& held, auto timeout) { return changed.wait_for(held, timeout); };
  const auto wait_until = [](auto& changed, auto& held, auto timeout) {
    return changed.wait_until(held, std::chrono::steady_clock::now() + timeout);
  };
  check_late_return<Condition>(wait_for);
  check_late_return<Condition>(wait_until);
  check_late_return<lock2::condition_variable>(wait_for);
  check_late_return<lock2::condition_variable>(wait_until);
}

TEST(it_may_be_destroyed_right_after_the_notification) {
  for (int round = 0; round < 300; ++round) {
    alignas(Condition) static unsigned char memory[sizeof(Condition)];
    Condition& changed = *new (memory) Condition;
    lock2::mutex mutex;
    int step = 0;
    lock2::jthread waiter([&](const lock2::stop_token& token) {
      lock2::unique_lock held(mutex);
      step = 1;
      CHECK(changed.wait(held, token, [&] { return step == 2; }));
    });
    mutex.lock_when([&] { return step == 1; });
    step = 2;
    changed.notify_one();
    changed.~Condition();
    poison(memory, sizeof memory);
    waiter.request_stop();
    mutex.unlock();
    waiter.join();
    assert_true(is_poisoned(memory, sizeof memory));
  }
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {
      CPP_CASE(it_waits_with_a_lock_of_any_kind),
      CPP_CASE(readers_may_wait_together),
      CPP_CASE(a_broadcast_reaches_a_crowd),
      CPP_CASE(waits_keep_to_their_deadlines_and_return_holding_the_lock),
      CPP_CASE(a_request_to_stop_ends_a_wait_whenever_it_comes),
      CPP_CASE(a_stopped_wait_sees_what_was_published_before_the_stop),
      CPP_CASE(a_wait_that_returns_after_its_deadline_reports_a_timeout),
      CPP_CASE(it_may_be_destroyed_right_after_the_notification),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
