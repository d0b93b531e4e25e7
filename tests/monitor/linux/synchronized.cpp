// lock2::monitor and lock2::synchronized.
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <lock2/monitor.hpp>
#include <memory>
#include <stdexcept>
#include <thread>

#include "child.h"
extern "C" {
#include "suite.h"
}

using namespace std::chrono_literals;

static_assert(sizeof(lock2::monitor) == 8 && std::is_trivially_destructible_v<lock2::monitor>);

TEST(synchronized_returns_what_the_callable_does) {
  lock2::monitor monitor;
  int value = 0;
  assert_true(&lock2::synchronized(monitor, [&]() -> int& { return value; }) == &value);
  assert_true(*lock2::synchronized(monitor, [&] { return std::make_unique<bool>(monitor.held()); }));
  assert_false(monitor.held());
}

TEST(an_exception_releases_one_level) {
  lock2::monitor monitor;
  const std::lock_guard outer(monitor);
  std::uint32_t depth = 0;
  try {
    lock2::synchronized(monitor, [] { throw std::runtime_error("inside"); });
  } catch (const std::runtime_error&) {
    depth = monitor.inspect().depth;
  }
  assert_int_equal(depth, 1);
}

TEST(timed_calls_end_at_their_time_or_with_the_condition) {
  lock2::monitor monitor;
  bool ready = false;
  const auto is_ready = [&] { return ready; };
  const std::lock_guard held(monitor);
  const auto start = std::chrono::steady_clock::now();
  assert_false(monitor.wait_for(2ms, is_ready));
  assert_false(monitor.wait_until(start + 4ms, is_ready));
  std::thread([&] {
    CHECK(!monitor.try_lock() && !monitor.try_lock_for(1ms) && !monitor.try_lock_until(start + 8ms));
  }).join();
  assert_true(std::chrono::steady_clock::now() - start >= 8ms);

  std::thread notifier([&] {
    const std::lock_guard inside(monitor);
    ready = true;
    monitor.notify_one();
  });
  const bool notified = monitor.wait_for(1h, is_ready);
  notifier.join();
  assert_true(notified);
}

TEST(a_notify_from_outside_aborts_with_a_message) {
  const child_t child = run_child(
      fork, [](void*) { lock2::monitor().notify_all(); }, nullptr);
  assert_int_equal(child.signal, SIGABRT);
  assert_true(std::strstr(child.errors, "does not hold") != nullptr);
}

int main() {
  const CMUnitTest tests[] = {
      cmocka_unit_test_setup(synchronized_returns_what_the_callable_does, arm_watchdog),
      cmocka_unit_test_setup(an_exception_releases_one_level, arm_watchdog),
      cmocka_unit_test_setup(timed_calls_end_at_their_time_or_with_the_condition, arm_watchdog),
      cmocka_unit_test_setup(a_notify_from_outside_aborts_with_a_message, arm_watchdog),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
