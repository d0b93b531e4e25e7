// The C++ types as replacements for the standard's. Built as C++17 without exceptions and RTTI, and as C++20 with them.
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <memory>
#include <stdexcept>

#include "cases.hpp"
#include "child.h"

namespace {

using namespace std::chrono_literals;

template <class T>
constexpr bool is_static_friendly() {
  [[maybe_unused]] constexpr T constant;
  return std::is_trivially_destructible_v<T> && std::is_standard_layout_v<T> && !std::is_move_constructible_v<T> &&
         !std::is_copy_assignable_v<T>;
}

static_assert(is_static_friendly<lock2::mutex>() && is_static_friendly<lock2::timed_mutex>());
static_assert(is_static_friendly<lock2::recursive_mutex>() && is_static_friendly<lock2::recursive_timed_mutex>());
static_assert(is_static_friendly<lock2::shared_mutex>() && is_static_friendly<lock2::shared_timed_mutex>());
static_assert(is_static_friendly<lock2::condition_variable>() && is_static_friendly<lock2::once_flag>());
static_assert(is_static_friendly<lock2::small_mutex>() && sizeof(lock2::small_mutex) == 4);
static_assert(sizeof(lock2::timed_mutex) == sizeof(lock2_mutex_t));
static_assert(std::is_same_v<lock2::unique_lock<lock2::mutex>, std::unique_lock<lock2::mutex>>);
static_assert(std::is_same_v<lock2::shared_lock<lock2::shared_mutex>, std::shared_lock<lock2::shared_mutex>>);
static_assert(sizeof(lock2::unique_lock<lock2::mutex>) == sizeof(std::unique_lock<std::mutex>));

template <class Function>
void on_four_threads(Function function) {
  run_threads(
      4, [](void* argument) { (*static_cast<Function*>(argument))(); }, &function);
}

template <class Mutex>
bool is_free(Mutex& mutex) {
  return on_another_thread([&] { return std::unique_lock(mutex, std::try_to_lock).owns_lock(); });
}

template <class Mutex>
bool excludes() {
  Mutex mutex;
  int count = 0;
  on_four_threads([&] {
    for (int round = 0; round < 500; ++round) {
      const std::lock_guard held(mutex);
      const int seen = count;
      if (round % 100 == 0) sleep_ns(MICROSECOND);
      count = seen + 1;
    }
  });
  return count == 2000 && is_free(mutex);
}

TEST(every_mutex_excludes_under_the_standards_guard) {
  assert_true(excludes<lock2::mutex>());
  assert_true(excludes<lock2::timed_mutex>());
  assert_true(excludes<lock2::small_mutex>());
  assert_true(excludes<lock2::recursive_mutex>());
  assert_true(excludes<lock2::recursive_timed_mutex>());
  assert_true(excludes<lock2::shared_mutex>());
  assert_true(excludes<lock2::shared_timed_mutex>());
}

TEST(a_small_mutex_times_out_and_serves_a_condition) {
  lock2::small_mutex mutex;
  lock2::condition_variable_any changed;
  bool is_done = false;
  lock2::unique_lock held(mutex, 1h);
  assert_false(on_another_thread([&] { return std::unique_lock(mutex, 1ms).owns_lock(); }));
  assert_false(
      on_another_thread([&] { return std::unique_lock(mutex, std::chrono::system_clock::now() + 1ms).owns_lock(); }));
  std::thread other([&] {
    const lock2::lock_guard also(mutex);
    is_done = true;
    changed.notify_one();
  });
  changed.wait(held, [&] { return is_done; });
  other.join();
}

TEST(a_recursive_mutex_is_held_until_its_last_unlock) {
  lock2::recursive_timed_mutex mutex;
  mutex.lock();
  assert_true(mutex.try_lock());
  assert_true(mutex.try_lock_for(0s));
  for (int depth = 3; depth > 0; --depth) {
    assert_false(is_free(mutex));
    mutex.unlock();
  }
  assert_true(is_free(mutex));
}

TEST(shared_locks_admit_each_other_and_no_writer) {
  lock2::shared_timed_mutex mutex;
  const lock2::shared_lock reading(mutex);
  assert_true(on_another_thread([&] { return std::shared_lock(mutex, std::try_to_lock).owns_lock(); }));
  assert_true(on_another_thread([&] { return lock2::shared_lock(mutex, 1h).owns_lock(); }));
  assert_false(on_another_thread([&] { return lock2::unique_lock(mutex, 1ms).owns_lock(); }));
  assert_false(is_free(mutex));
}

// One text, compiled once for each namespace.
#define PROGRAM_IN(ns)                                             \
  [] {                                                             \
    ns::mutex first;                                               \
    ns::recursive_mutex second;                                    \
    ns::timed_mutex third;                                         \
    ns::condition_variable changed;                                \
    ns::once_flag flag;                                            \
    int steps = 0;                                                 \
    ns::unique_lock<ns::mutex> held(first);                        \
    ns::thread other([&] {                                         \
      const ns::scoped_lock all(third, second, first);             \
      ns::call_once(                                               \
          flag, [&](int more) { steps += more; }, 1);              \
      changed.notify_one();                                        \
    });                                                            \
    changed.wait(held, [&] { return steps == 1; });                \
    other.join();                                                  \
    steps += changed.wait_for(held, 0s) == ns::cv_status::timeout; \
    ns::unique_lock moved = std::move(held);                       \
    ns::unique_lock<ns::mutex> swapped;                            \
    swap(moved, swapped);                                          \
    steps += swapped.owns_lock() && !moved;                        \
    swapped = {};                                                  \
    ns::lock(first, second);                                       \
    const ns::lock_guard adopted(first, ns::adopt_lock);           \
    const ns::scoped_lock also(ns::adopt_lock, second);            \
    ns::unique_lock deferred(third, ns::defer_lock);               \
    steps += deferred.try_lock_for(1s);                            \
    return steps + !is_free(first) + !is_free(second);             \
  }()

TEST(changing_the_namespace_is_the_whole_port) {
  assert_int_equal(PROGRAM_IN(std), 6);
  assert_int_equal(PROGRAM_IN(lock2), 6);
}

TEST(notify_all_wakes_waiters_with_either_kind_of_guard) {
  lock2::mutex mutex;
  lock2::condition_variable changed;
  int arrived = 0;
  const auto meet = [&](lock2::unique_lock<lock2::mutex> held) {
    if (++arrived == 4) changed.notify_all();
    changed.wait(held, [&] { return arrived == 4; });
    CHECK(!is_free(mutex));
  };
  std::atomic<int> started = 0;
  on_four_threads([&] { started++ % 2 == 0 ? meet(std::unique_lock(mutex)) : meet(lock2::unique_lock(mutex)); });
  assert_int_equal(arrived, 4);
}

TEST(condition_variable_any_waits_with_a_shared_lock) {
  lock2::shared_mutex mutex;
  std::condition_variable_any changed;
  bool ready = false;
  lock2::shared_lock reading(mutex);
  std::thread writer([&] {
    const lock2::lock_guard writing(mutex);
    ready = true;
    changed.notify_one();
  });
  changed.wait(reading, [&] { return ready; });
  writer.join();
  assert_false(is_free(mutex));
}

TEST(call_once_runs_once_and_its_callers_wait_for_it) {
  struct Counter {
    void add(std::unique_ptr<int> amount) {
      sleep_ns(MILLISECOND);
      total += *amount;
    }
    int total = 0;
  } counter;
  lock2::once_flag flag;
  on_four_threads([&] {
    lock2::call_once(flag, &Counter::add, counter, std::make_unique<int>(5));
    CHECK(counter.total == 5);
  });
  assert_int_equal(counter.total, 5);
}

#ifdef __cpp_exceptions
TEST(a_callable_that_throws_lets_the_next_caller_try) {
  lock2::once_flag flag;
  int attempts = 0;
  std::atomic<int> caught = 0;
  on_four_threads([&] {
    try {
      lock2::call_once(flag, [&] {
        sleep_ns(MILLISECOND);
        if (++attempts < 3) throw std::runtime_error("not yet");
      });
    } catch (const std::runtime_error&) {
      ++caught;
    }
  });
  assert_int_equal(attempts, 3);
  assert_int_equal(caught, 2);
}
#endif

#ifndef _WIN32
bool aborts_with(const char* message, thread_function_t* function) {
  const child_t child = run_child(fork, function, nullptr);
  return child.signal == SIGABRT && std::strstr(child.errors, message) != nullptr;
}

TEST(misuse_aborts_with_its_cause) {
  assert_true(aborts_with("does not hold", [](void*) { lock2::recursive_mutex().unlock(); }));
  assert_true(aborts_with("too many times", [](void*) {
    lock2::recursive_mutex mutex;
    mutex.lock();
    mutex.native_handle()->reentries = LOCK2_RECURSIVE_MAX_DEPTH - 1;
    mutex.lock();
  }));
  assert_true(aborts_with("holds no mutex", [](void*) {
    lock2::unique_lock<lock2::mutex> empty;
    lock2::condition_variable().wait(empty);  // NOLINT(bugprone-spuriously-wake-up-functions)
  }));
}
#endif

}  // namespace

int main() {
  const CMUnitTest tests[] = {
      CPP_CASE(every_mutex_excludes_under_the_standards_guard),
      CPP_CASE(a_small_mutex_times_out_and_serves_a_condition),
      CPP_CASE(a_recursive_mutex_is_held_until_its_last_unlock),
      CPP_CASE(shared_locks_admit_each_other_and_no_writer),
      CPP_CASE(changing_the_namespace_is_the_whole_port),
      CPP_CASE(notify_all_wakes_waiters_with_either_kind_of_guard),
      CPP_CASE(condition_variable_any_waits_with_a_shared_lock),
      CPP_CASE(call_once_runs_once_and_its_callers_wait_for_it),
#ifdef __cpp_exceptions
      CPP_CASE(a_callable_that_throws_lets_the_next_caller_try),
#endif
#ifndef _WIN32
      CPP_CASE(misuse_aborts_with_its_cause),
#endif
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
