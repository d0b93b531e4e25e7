// Waiters that stop, jump or are forked away, and the misuses that end a process. It needs glibc.
#include <setjmp.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "child.h"
#include "common.hpp"

namespace {

sigjmp_buf escape;
std::atomic<bool> is_stopped;

void stop_in_a_handler(pthread_t thread) {
  std::signal(SIGUSR1, [](int) {
    for (is_stopped = true; is_stopped;) sleep_ns(MILLISECOND);
  });
  pthread_kill(thread, SIGUSR1);
  AWAIT(is_stopped);
}

TEST(nobody_runs_the_predicate_of_a_waiter_that_has_jumped_out) {
  lock2::mutex mutex;
  int tests = 0;
  Crowd crowd;
  std::signal(SIGUSR1, [](int) { siglongjmp(escape, 1); });
  const pthread_t thread = crowd.start_asleep([&] {
    if (sigsetjmp(escape, 1) != 0) return;
    lock2_mutex_lock_when(
        mutex.native_handle(), [](void* count) { return ++*static_cast<int*>(count) < 0; }, &tests);
  });
  mutex.lock();
  pthread_kill(thread, SIGUSR1);
  crowd.join();
  const int tests_before = tests;
  mutex.unlock();
  assert_int_equal(tests, tests_before);
  assert_false(has_awaiters(mutex.native_handle()));
}

// In a child, which has no other thread for the signal to go to.
TEST(nobody_runs_the_section_of_a_waiter_that_has_jumped_out) {
  const auto jump_often = [](void*) {
    static lock2::mutex mutex;
    static std::atomic<bool> never;
    std::signal(SIGALRM, [](int) { siglongjmp(escape, 1); });
    for (static int round = 0; round < 300; ++round) {
      if (sigsetjmp(escape, 1) == 0) {
        lock_before_alarm(mutex, round, never);
        mutex.run([] { CHECK(false); });
      }
      lock2_run_end(mutex.native_handle());
    }
  };
  assert_true(child_succeeds(fork, jump_often, nullptr));
}

TEST(later_unlocks_get_past_a_stopped_awaiter) {
  lock2::guarded<bool> open;
  const auto wait = [&] { (void)open.lock_when([](bool is_open) { return is_open; }); };
  Crowd stopped;
  Crowd next;
  const pthread_t first = stopped.start_asleep(wait);
  std::atomic<bool> has_passed{false};
  next.start_asleep([&] { wait(), has_passed = true; });
  stop_in_a_handler(first);
  AWAIT((*open.lock() = true, has_passed));
  next.join();
  is_stopped = false;
}

// The kernel's queue skips a thread that is in a signal handler. The other back ends cannot tell, and wake it.
TEST(a_stopped_waiter_does_not_keep_a_permit_from_the_next) {
  if (const char* back_end = std::getenv("BACK_END"); back_end != nullptr && back_end != std::string("futex")) skip();
  lock2::counting_semaphore<> semaphore(0);
  Crowd stopped;
  Crowd next;
  const pthread_t first = stopped.start_asleep([&] { semaphore.acquire(); });
  next.start_asleep([&] { semaphore.acquire(); });
  stop_in_a_handler(first);
  semaphore.release();
  next.join();
  semaphore.release();
  is_stopped = false;
}

TEST(a_forked_child_does_not_run_its_parents_predicates) {
  static lock2::mutex mutex;
  bool is_open = false;
  Crowd crowd;
  crowd.start_asleep([&, parent = getpid()] {
    mutex.lock_when([&is_open, parent] { return CHECK(getpid() == parent), is_open; });
    mutex.unlock();
  });
  assert_true(child_succeeds(
      fork, [](void*) { mutex.run([] {}); }, nullptr));
  mutex.run([&] { is_open = true; });
}

void expect_abort(const char* message, thread_function_t* misuse) {
  const child_t child = run_child(fork, misuse, nullptr);
  if (child.signal != SIGABRT || std::strstr(child.errors, message) == nullptr)
    fail_msg("no '%s' in '%s'", message, child.errors);
}

TEST(a_bad_count_aborts_with_its_cause) {
  expect_abort("not between 0 and", [](void*) { lock2::latch(-1).wait(); });
  expect_abort("not between 0 and", [](void*) { lock2::binary_semaphore(0).release(-1); });
  expect_abort("more than 2,147,483,647 permits", [](void*) { lock2::counting_semaphore<>(INT32_MAX).release(); });
  expect_abort("below zero", [](void*) { lock2::latch(1).count_down(2); });
  expect_abort("past its maximum", [](void*) { lock2::wait_group(1).add(INT32_MAX); });
  expect_abort("more arrivals than", [](void*) { lock2::barrier(0).arrive_and_wait(); });
  expect_abort("no arrivals", [](void*) { (void)lock2::barrier(1).arrive(0); });
}

TEST(guarded_data_cannot_be_used_after_the_unlock) {
  expect_abort("without its lock", [](void*) {
    lock2::guarded<int> number;
    auto held = number.lock();
    held.unlock();
    ++*held;
  });
}

lock2::mutex mutex;
lock2::shared_mutex shared;

TEST(assert_held_passes_for_a_holder_and_aborts_on_a_free_lock) {
  mutex.run([] { mutex.assert_held(); });
  shared.lock();
  shared.assert_held();
  shared.assert_held_shared();
  shared.unlock();
  expect_abort("nobody holds the mutex", [](void*) { mutex.assert_held(); });
  expect_abort("has no writer", [](void*) { shared.lock_shared(), shared.assert_held(); });

  on_threads(3, [](int) {
    for (int round = 0; round < 2000; ++round) {
      const lock2::shared_lock held(shared);
      if (round % 16 == 0) std::this_thread::yield();
      shared.assert_held_shared();
    }
  });
  expect_abort("nobody holds the rwlock", [](void*) { shared.assert_held_shared(); });
}

TEST(a_checked_build_knows_which_thread_holds_the_lock) {
#ifdef LOCK2_CHECKED
  expect_abort("another thread holds", [](void*) { on_threads(1, [](int) { mutex.lock(); }), mutex.assert_held(); });
  expect_abort("another thread is", [](void*) { on_threads(1, [](int) { shared.lock(); }), shared.assert_held(); });
  expect_abort("only other threads",
               [](void*) { on_threads(1, [](int) { shared.lock_shared(); }), shared.assert_held_shared(); });
#else
  on_threads(1, [](int) { mutex.lock(); });
  mutex.assert_held();
  mutex.unlock();
#endif
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {
      CPP_CASE(nobody_runs_the_predicate_of_a_waiter_that_has_jumped_out),
      CPP_CASE(nobody_runs_the_section_of_a_waiter_that_has_jumped_out),
      CPP_CASE(later_unlocks_get_past_a_stopped_awaiter),
      CPP_CASE(a_stopped_waiter_does_not_keep_a_permit_from_the_next),
      CPP_CASE(a_forked_child_does_not_run_its_parents_predicates),
      CPP_CASE(a_bad_count_aborts_with_its_cause),
      CPP_CASE(guarded_data_cannot_be_used_after_the_unlock),
      CPP_CASE(assert_held_passes_for_a_holder_and_aborts_on_a_free_lock),
      CPP_CASE(a_checked_build_knows_which_thread_holds_the_lock),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
