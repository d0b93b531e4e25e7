// Boost's calls and guards for upgrading and downgrading.
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "cases.hpp"
#include "child.h"
#include "openings.h"

namespace {

using namespace std::chrono_literals;
using Mutex = lock2::upgrade_mutex;
using Clock = std::chrono::steady_clock;

#define ASSERT_HOLD(mutex, hold) assert_int_equal(hold_on((mutex).native_handle()), hold)

TEST(each_call_leaves_the_hold_that_it_names) {
  lock2::shared_mutex mutex;
  mutex.lock_upgrade();
  ASSERT_HOLD(mutex, UPGRADABLE);
  mutex.unlock_upgrade_and_lock();
  ASSERT_HOLD(mutex, CLOSED);
  mutex.unlock_and_lock_upgrade();
  ASSERT_HOLD(mutex, UPGRADABLE);
  assert_true(mutex.try_unlock_upgrade_and_lock());
  mutex.unlock_and_lock_shared();
  ASSERT_HOLD(mutex, READ);
  assert_true(mutex.try_unlock_shared_and_lock_upgrade());
  ASSERT_HOLD(mutex, UPGRADABLE);
  mutex.unlock_upgrade_and_lock_shared();
  ASSERT_HOLD(mutex, READ);
  assert_true(mutex.try_unlock_shared_and_lock());
  ASSERT_HOLD(mutex, CLOSED);
  mutex.unlock();
  assert_true(mutex.try_lock_upgrade());
  mutex.unlock_upgrade();
  ASSERT_HOLD(mutex, UNHELD);
}

TEST(each_timed_call_succeeds_at_once_on_a_mutex_of_its_own) {
  Mutex mutex;
  for (const bool until : {false, true}) {
    const auto past = Clock::now();
    assert_true(until ? mutex.try_lock_upgrade_until(past) : mutex.try_lock_upgrade_for(0s));
    ASSERT_HOLD(mutex, UPGRADABLE);
    assert_true(until ? mutex.try_unlock_upgrade_and_lock_until(past) : mutex.try_unlock_upgrade_and_lock_for(0s));
    mutex.unlock_and_lock_shared();
    assert_true(until ? mutex.try_unlock_shared_and_lock_until(past) : mutex.try_unlock_shared_and_lock_for(0s));
    mutex.unlock_and_lock_shared();
    assert_true(until ? mutex.try_unlock_shared_and_lock_upgrade_until(past)
                      : mutex.try_unlock_shared_and_lock_upgrade_for(0s));
    mutex.unlock_upgrade();
    ASSERT_HOLD(mutex, UNHELD);
  }
}

// Calls both timed forms of `name`, which have to fail, and not early.
#define ASSERT_TIMES_OUT(mutex, name)                          \
  do {                                                         \
    const auto start = Clock::now();                           \
    assert_false((mutex).name());                              \
    assert_false((mutex).name##_for(3ms));                     \
    assert_false((mutex).name##_until(Clock::now() + 3000us)); \
    assert_true(Clock::now() - start >= 6ms);                  \
  } while (false)

TEST(a_failed_conversion_leaves_the_caller_with_what_it_held) {
  Mutex mutex;
  std::thread([&] { mutex.lock_upgrade(); }).join();
  ASSERT_TIMES_OUT(mutex, try_lock_upgrade);
  mutex.lock_shared();
  ASSERT_TIMES_OUT(mutex, try_unlock_shared_and_lock_upgrade);
  ASSERT_TIMES_OUT(mutex, try_unlock_shared_and_lock);

  mutex.unlock_upgrade_and_lock_shared();
  ASSERT_TIMES_OUT(mutex, try_unlock_shared_and_lock);
  ASSERT_HOLD(mutex, READ);
  assert_true(mutex.try_unlock_shared_and_lock_upgrade());
  ASSERT_TIMES_OUT(mutex, try_unlock_upgrade_and_lock);
  ASSERT_HOLD(mutex, UPGRADABLE);
  mutex.unlock_upgrade();
  ASSERT_HOLD(mutex, READ);
  mutex.unlock_shared();
  ASSERT_HOLD(mutex, UNHELD);
}

TEST(a_shared_lock_nests_while_a_writer_waits) {
  Mutex mutex;
  lock2::shared_lock outer(mutex);
  const pthread_t writer = start_asleep(write_once, mutex.native_handle());
  await_naps_over();
  assert_true(lock2::shared_lock(mutex).owns_lock());
  assert_true(lock2::upgrade_lock(mutex).owns_lock());
  outer.unlock();
  join_thread(writer);
}

TEST(an_upgrade_lock_is_made_moved_and_released_as_a_unique_lock_is) {
  Mutex mutex;
  lock2::upgrade_lock held(mutex, lock2::defer_lock);
  assert_true(!held && held.mutex() == &mutex);
  assert_true(held.try_lock());
  assert_false(lock2::upgrade_lock(mutex, lock2::try_to_lock).owns_lock());
  assert_false(lock2::upgrade_lock(mutex, 1ms).owns_lock());
  assert_false(lock2::upgrade_lock(mutex, Clock::now()).owns_lock());
  lock2::upgrade_lock moved(std::move(held));
  ASSERT_HOLD(mutex, UPGRADABLE);
  held = lock2::upgrade_lock(*moved.release(), lock2::adopt_lock);
  assert_true(held && !moved && moved.mutex() == nullptr);
  held.unlock();
  ASSERT_HOLD(mutex, UNHELD);
  assert_true(lock2::upgrade_lock(mutex, 1ms).owns_lock());
  held.lock();
  held = {};
  ASSERT_HOLD(mutex, UNHELD);
}

TEST(moving_between_guards_converts_the_hold) {
  Mutex mutex;
  {
    lock2::unique_lock<Mutex> writing{lock2::upgrade_lock(mutex)};
    ASSERT_HOLD(mutex, CLOSED);
    lock2::upgrade_lock held(std::move(writing));
    ASSERT_HOLD(mutex, UPGRADABLE);
    const lock2::shared_lock<Mutex> reading(std::move(held));
    ASSERT_HOLD(mutex, READ);
  }
  const lock2::unique_lock<Mutex> deferred{lock2::upgrade_lock(mutex, lock2::defer_lock)};
  assert_true(!deferred && deferred.mutex() == &mutex);
  ASSERT_HOLD(mutex, UNHELD);
}

// NOLINTBEGIN(bugprone-use-after-move): what is left in the shared_lock is the point.
template <class Limit>
void check_conversion_from_shared(const Limit& limit) {
  Mutex mutex;
  lock2::shared_lock<Mutex> reading(mutex);
  lock2::upgrade_lock other(mutex);
  lock2::upgrade_lock refused(std::move(reading), limit);
  assert_true(reading && !refused && refused.mutex() == nullptr);
  lock2::swap(other, refused);
  assert_true(refused && !other);
  refused.unlock();
  ASSERT_HOLD(mutex, READ);
  {
    const lock2::upgrade_lock held(std::move(reading), limit);
    assert_true(held && !reading && reading.mutex() == nullptr);
    ASSERT_HOLD(mutex, UPGRADABLE);
  }
  const lock2::upgrade_lock deferred(lock2::shared_lock<Mutex>(mutex, lock2::defer_lock), limit);
  assert_true(!deferred && deferred.mutex() == &mutex);
  ASSERT_HOLD(mutex, UNHELD);
}
// NOLINTEND(bugprone-use-after-move)

TEST(a_shared_lock_becomes_an_upgrade_lock_or_stays_as_it_was) {
  check_conversion_from_shared(lock2::try_to_lock);
  check_conversion_from_shared(1ms);
  check_conversion_from_shared(Clock::now());
}

TEST(upgrade_to_unique_lock_is_exclusive_for_its_own_life) {
  lock2::shared_mutex mutex;
  lock2::upgrade_lock held(mutex);
  {
    lock2::upgrade_to_unique_lock writing(held);
    assert_true(writing && !held);
    const lock2::upgrade_to_unique_lock moved(std::move(writing));
    assert_true(moved.mutex() == &mutex);
    ASSERT_HOLD(mutex, CLOSED);
  }
  assert_true(held.owns_lock());
  ASSERT_HOLD(mutex, UPGRADABLE);
}

TEST(misuse_of_an_upgrade_lock_aborts_with_a_message) {
  const auto aborts = [](thread_function_t* misuse) {
    Mutex mutex;
    const child_t child = run_child(fork, misuse, &mutex);
    return child.signal == SIGABRT && std::strstr(child.errors, "upgrade_lock") != nullptr;
  };
  assert_true(aborts([](void*) { lock2::upgrade_lock<Mutex>().lock(); }));
  assert_true(aborts([](void*) { lock2::upgrade_lock<Mutex>().unlock(); }));
  assert_true(aborts([](void* mutex) { lock2::upgrade_lock(*static_cast<Mutex*>(mutex)).lock(); }));
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {
      CPP_CASE(each_call_leaves_the_hold_that_it_names),
      CPP_CASE(each_timed_call_succeeds_at_once_on_a_mutex_of_its_own),
      CPP_CASE(a_failed_conversion_leaves_the_caller_with_what_it_held),
      CPP_CASE(a_shared_lock_nests_while_a_writer_waits),
      CPP_CASE(an_upgrade_lock_is_made_moved_and_released_as_a_unique_lock_is),
      CPP_CASE(moving_between_guards_converts_the_hold),
      CPP_CASE(a_shared_lock_becomes_an_upgrade_lock_or_stays_as_it_was),
      CPP_CASE(upgrade_to_unique_lock_is_exclusive_for_its_own_life),
      CPP_CASE(misuse_of_an_upgrade_lock_aborts_with_a_message),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
