// For Clang's -Wthread-safety. With -verify, it must give exactly the errors that the comments expect.
#include <lock2/shared_mutex.hpp>

lock2::upgrade_mutex mutex;
int table LOCK2_GUARDED_BY(mutex);

int conversions_pass() {
  mutex.lock_upgrade();
  const int seen = table;
  mutex.unlock_upgrade_and_lock();
  table = seen + 1;
  mutex.unlock_and_lock_upgrade();
  mutex.unlock_upgrade_and_lock_shared();
  const int result = table;
  mutex.unlock_shared();
  return result;
}

void guards_pass() {
  lock2::upgrade_lock held(mutex);
  if (table != 0) return;
  const lock2::upgrade_to_unique_lock writing(held);
  table = 1;
}

void other_ways_to_a_guard_pass() {
  const lock2::upgrade_lock tried(mutex, lock2::try_to_lock);
  const lock2::upgrade_lock timed(mutex, std::chrono::seconds(1));
  lock2::upgrade_lock deferred(mutex, lock2::defer_lock);
  deferred.lock();
  table = 1;
}

void write_before_upgrading() {
  if (!mutex.try_lock_upgrade_for(std::chrono::seconds(1))) return;
  table = 1;  // expected-error {{exclusively}}
  mutex.unlock_upgrade();
}

void write_after_downgrading() {
  mutex.lock();
  mutex.unlock_and_lock_shared();
  table = 1;  // expected-error {{exclusively}}
  mutex.unlock_shared();
}

bool upgrade_nothing() { return mutex.try_unlock_upgrade_and_lock(); /* expected-error {{requires holding}} */ }

int read_after_the_guard_has_unlocked() {
  lock2::upgrade_lock held(mutex);
  held.unlock();
  return table;  // expected-error {{requires holding}}
}
