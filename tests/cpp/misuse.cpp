// For Clang's -Wthread-safety. With -verify, it must give exactly the errors that the comments expect.
#include <lock2/lock2.hpp>

lock2::mutex mutex;
lock2::timed_mutex timed;
lock2::recursive_timed_mutex recursive;
lock2::shared_timed_mutex shared;
lock2::small_mutex tiny;
lock2::condition_variable cond;
int tiny_counter LOCK2_GUARDED_BY(tiny);
int counter LOCK2_GUARDED_BY(mutex);
int timed_counter LOCK2_GUARDED_BY(timed);
int tree LOCK2_GUARDED_BY(recursive);
int table LOCK2_GUARDED_BY(shared);

void guards_pass() {
  {
    const lock2::lock_guard held(recursive);
    ++tree;
  }
  {
    const lock2::scoped_lock held(mutex, timed);
    counter = timed_counter;
  }
  const lock2::scoped_lock one(mutex);
  const lock2::shared_lock reading(shared);
  counter = table;
}

void a_small_mutex_is_followed() {
  if (tiny.try_lock_for(std::chrono::seconds(1))) {
    ++tiny_counter;
    tiny.unlock();
  }
  ++tiny_counter;  // expected-error {{requires holding mutex 'tiny'}}
  const lock2::lock_guard held(tiny);
  ++tiny_counter;
}

void a_unique_lock_passes() {
  lock2::unique_lock held(mutex);
  while (counter == 0) cond.wait(held);
  held.unlock();
  held.lock();
  ++counter;
}

void deferring_and_adopting_pass() {
  lock2::unique_lock deferred(mutex, lock2::defer_lock);
  deferred.lock();
  ++counter;
  if (!timed.try_lock_for(std::chrono::seconds(1))) return;
  const lock2::lock_guard adopted(timed, lock2::adopt_lock);
  ++timed_counter;
}

void moving_and_trying_pass() {
  lock2::unique_lock tried(mutex, lock2::try_to_lock);
  const lock2::unique_lock moved(std::move(tried));
  const lock2::unique_lock<lock2::mutex> empty;
}

// As LevelDB wraps its mutex and condition.
class LOCK2_CAPABILITY("mutex") Wrapped {
 public:
  void lock() LOCK2_TSA(acquire_capability()) { inner_.lock(); }
  void unlock() LOCK2_TSA(release_capability()) { inner_.unlock(); }
  void wait() {
    lock2::unique_lock<lock2::mutex> adopted(inner_, std::adopt_lock);
    cond.wait(adopted);
    adopted.release();
  }

 private:
  lock2::mutex inner_;
};

void ported(lock2::unique_lock<lock2::mutex>& held, lock2::shared_lock<lock2::shared_timed_mutex>& reading);

void the_standards_locks_pass_and_are_followed() {
  std::unique_lock<lock2::mutex> held(mutex);
  std::shared_lock<lock2::shared_timed_mutex> reading(shared);
  ported(held, reading);
  counter = table;
}

void an_adopted_unique_lock_unlocks() {
  mutex.lock();
  const lock2::unique_lock adopted(mutex, lock2::adopt_lock);
  ++counter;
}

void write_without_the_lock() { counter = 1; /* expected-error {{requires holding mutex 'mutex'}} */ }

void write_under_the_wrong_lock() {
  const lock2::lock_guard held(mutex);
  tree = 1;  // expected-error {{requires holding mutex 'recursive'}}
}

void write_after_unlocking() {
  lock2::unique_lock held(mutex);
  held.unlock();
  counter = 1;  // expected-error {{requires holding}}
}

void write_under_a_shared_lock() {
  const lock2::shared_lock reading(shared);
  table = 1;  // expected-error {{exclusively}}
}

void write_after_a_timeout() {
  if (timed.try_lock_until(std::chrono::steady_clock::now())) {
    timed.unlock();
  } else {
    timed_counter = 1;  // expected-error {{requires holding}}
  }
}

void guard_twice() {
  const lock2::lock_guard held(mutex);   // expected-note {{acquired here}}
  const lock2::lock_guard again(mutex);  // expected-error {{already held}}
}

void return_holding_it() {
  shared.lock_shared();  // expected-note {{acquired here}}
}  // expected-error {{still held at the end of function}}
