// Programs that use lock2's own locks. It is built with LOCK2_CHECKED and without.
#include <lock2/lock2.h>

#include <barrier>
#include <lock2/lock2.hpp>
#include <mutex>
#include <new>
#include <vector>

#include "scenario.hpp"

lock2::mutex apples, pears;
std::mutex plums;
lock2::shared_mutex shelf;
lock2_rwlock_t left, right;

namespace {

struct Monitor {
  void lock() { lock2_monitor_enter(&monitor); }
  void unlock() { lock2_monitor_exit(&monitor); }
  lock2_monitor_t monitor{};
};

template <auto take, auto release>
struct Way {
  void lock() { take(&rwlock); }
  void unlock() { release(&rwlock); }
  lock2_rwlock_t& rwlock;
};

void upgrade_and_back(lock2_rwlock_t* rwlock) {
  lock2_rwlock_uplock(rwlock);
  lock2_rwlock_upgrade(rwlock);
  lock2_rwlock_downgrade_to_upgradable(rwlock);
}

void uplock_and_downgrade(lock2_rwlock_t* rwlock) {
  lock2_rwlock_uplock(rwlock);
  lock2_rwlock_downgrade_upgradable(rwlock);
}

using Upgradable = Way<lock2_rwlock_uplock, lock2_rwlock_upunlock>;
Upgradable left_upgradable{left}, right_upgradable{right};
Way<lock2_rwlock_rdlock, lock2_rwlock_rdunlock> left_read{left};
Way<lock2_rwlock_upgrade, lock2_rwlock_downgrade_to_upgradable> left_upgraded{left};

void upgradable() { both_ways(left_upgradable, right_upgradable); }

void upgradable_after_writing() {
  Way<upgrade_and_back, lock2_rwlock_upunlock> converted{left};
  take_both(converted, apples);
  take_both(apples, left_upgradable);
}

// The upgrade waits for the reader, which waits for the upgradable lock.
void upgradable_under_a_read() {
  take_both(left_read, left_upgradable);
  take_both(left_upgradable, left_upgraded);
}

void upgrade_under_a_mutex() {
  const std::lock_guard guard(left_upgradable);
  take_both(apples, left_upgraded);
}

void upgrade_against_a_reader() {
  upgrade_under_a_mutex();
  take_both(left_read, apples);
}

void sound_upgrades() {
  upgrade_under_a_mutex();
  take_both(left_upgradable, left_read);
  Way<uplock_and_downgrade, lock2_rwlock_rdunlock> right_downgraded{right};
  take_both(right_downgraded, pears);
  take_both(pears, right_upgradable);
  const std::lock_guard gate(right_upgradable);
  both_ways(apples, plums);
}

void inversion() { both_ways(apples, pears); }

void mixed() { both_ways(apples, plums); }

void rwlock() { both_ways(apples, shelf); }

void monitor() {
  Monitor monitor;
  both_ways(monitor, apples);
}

void recursive() {
  lock2::recursive_mutex mutex;
  both_ways(mutex, apples);
}

// Many new locks come and go between the two halves.
void after_churn() {
  take_both(apples, pears);
  for (int round = 0; round < 2; ++round) {
    for (lock2::mutex& mutex : std::vector<lock2::mutex>(50'000)) take_second(mutex);
  }
  take_both(pears, apples);
}

void write_twice() { take_both(shelf, shelf); }

template <class One, class Other>
void deadlock_on(One& one, Other& another) {
  std::barrier both_hold_one(2);
  const auto take = [&](auto& first, auto& second) {
    const std::lock_guard guard(first);
    both_hold_one.arrive_and_wait();
    take_second(second);
  };
  const std::jthread other([&] { take(one, another); });
  take(another, one);
}

void deadlock() { deadlock_on(apples, plums); }

void upgradable_deadlock() { deadlock_on(left_upgradable, right_upgradable); }

template <class Mutex>
void reuse() {
  alignas(Mutex) char storage[sizeof(Mutex)];
  take_both(*new (storage) Mutex, apples);
  take_both(apples, *new (storage) Mutex);
}

void sound() {
  reuse<lock2::mutex>();
  reuse<lock2::shared_mutex>();
  reuse<Monitor>();
  Monitor monitor;
  take_both(monitor, monitor);
  for (int depth = 0; depth < 2; ++depth) shelf.lock_shared();
  for (int depth = 0; depth < 2; ++depth) shelf.unlock_shared();
  take_both(apples, pears);
  std::unique_lock lock(pears);
  CHECK(apples.try_lock());
  apples.unlock();
  lock2::condition_variable().wait_for(lock, std::chrono::milliseconds(30));
}

// Nothing else holds the mutex, so the waiter is never called.
void fiber() {
  static lock2_mutex_t mutex;
  const lock2_waiter_t waiter{};
  CHECK(lock2_mutex_lock_with(&mutex, &waiter, LOCK2_CLOCK_MONOTONIC, nullptr) == 0);
#ifdef LOCK2_CHECKED
  std::thread([] { CHECK(lock2_checked_may_hold(&mutex, 0)); }).join();
#endif
  lock2_mutex_unlock(&mutex);
}

void knows_its_holds() {
#ifdef LOCK2_CHECKED
  std::vector<lock2::mutex> many(LOCK2_CHECKED_MAX_HOLDS + 10);
  apples.lock();
  shelf.lock_shared();
  CHECK(lock2_checked_may_hold(&apples, 0) && !lock2_checked_may_hold(&pears, 0));
  CHECK(lock2_checked_may_hold(&shelf, LOCK2_HOW_READ) && !lock2_checked_may_hold(&shelf, 0));
  std::thread([] { CHECK(!lock2_checked_may_hold(&apples, 0)); }).join();
  for (lock2::mutex& mutex : many) mutex.lock();
  for (lock2::mutex& mutex : many) CHECK(lock2_checked_may_hold(&mutex, 0));
  apples.unlock();
  for (lock2::mutex& mutex : many) mutex.unlock();
  CHECK(!lock2_checked_may_hold(&apples, 0) && lock2_checked_may_hold(&shelf, LOCK2_HOW_READ));
  for (lock2::mutex& mutex : many) CHECK(!lock2_checked_may_hold(&mutex, 0));
  shelf.unlock_shared();
  say("right");
#endif
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(inversion), SCENARIO(mixed), SCENARIO(rwlock), SCENARIO(monitor), SCENARIO(recursive),
                       SCENARIO(after_churn), SCENARIO(write_twice), SCENARIO(deadlock), SCENARIO(sound),
                       SCENARIO(fiber), SCENARIO(upgradable), SCENARIO(upgradable_after_writing),
                       SCENARIO(upgradable_under_a_read), SCENARIO(upgrade_against_a_reader), SCENARIO(sound_upgrades),
                       SCENARIO(upgradable_deadlock), SCENARIO(knows_its_holds)});
}
