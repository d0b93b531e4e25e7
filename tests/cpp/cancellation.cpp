// Asynchronous cancellation of a thread that sleeps in one of the C++ types.
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "cases.hpp"
#include "child.h"

namespace {

// Cancels a thread once it sleeps in `wait`, and joins it.
template <class Wait>
void cancel_in(Wait wait) {
  const pthread_t waiter = start_asleep([&] {
    CHECK(pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr) == 0);
    wait();
    check_failed(__FILE__, __LINE__, "the wait returned");
  });
  CHECK(pthread_cancel(waiter) == 0);
  join_thread(waiter);
}

template <template <class> class Guard, class Mutex>
void check_cancelled_lock() LOCK2_UNCHECKED {
  lock2::mutex outer;
  Mutex mutex;
  mutex.lock();
  cancel_in([&] {
    const lock2::lock_guard held(outer);
    const Guard<Mutex> never_held(mutex);
  });
  mutex.unlock();
  const lock2::unique_lock outer_again(outer, lock2::try_to_lock);
  const lock2::unique_lock again(mutex, lock2::try_to_lock);
  assert_true(outer_again.owns_lock() && again.owns_lock());
}

TEST(a_cancelled_lock_call_unwinds_its_thread) {
  check_cancelled_lock<lock2::lock_guard, lock2::mutex>();
  check_cancelled_lock<lock2::lock_guard, lock2::small_mutex>();
  check_cancelled_lock<lock2::lock_guard, lock2::recursive_mutex>();
  check_cancelled_lock<lock2::lock_guard, lock2::shared_mutex>();
  check_cancelled_lock<lock2::shared_lock, lock2::shared_mutex>();
  check_cancelled_lock<lock2::upgrade_lock, lock2::shared_mutex>();
}

void cancel_timed_condition_wait(void* /*unused*/) {
  lock2::mutex mutex;
  lock2::condition_variable changed;
  cancel_in([&] {
    lock2::unique_lock held(mutex);
    changed.wait_for(held, std::chrono::hours(1));
  });
}

TEST(a_cancelled_condition_wait_terminates_before_its_guard_unlocks) {
  const child_t child = run_child(fork, cancel_timed_condition_wait, nullptr);
  assert_int_equal(child.signal, SIGABRT);
  assert_non_null(std::strstr(child.errors, "terminate"));
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {
      CPP_CASE(a_cancelled_lock_call_unwinds_its_thread),
      CPP_CASE(a_cancelled_condition_wait_terminates_before_its_guard_unlocks),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
