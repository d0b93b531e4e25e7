// For Clang's -Wthread-safety. With -verify, it must give exactly the errors that the comments expect.
#include <lock2/lock2.hpp>

lock2::mutex mutex;
lock2::shared_mutex shared;
lock2_mutex_t plain;
int count LOCK2_GUARDED_BY(mutex);
int table LOCK2_GUARDED_BY(shared);
int number LOCK2_GUARDED_BY(plain);

void assertions_are_believed() {
  mutex.assert_held();
  shared.assert_held();
  lock2_mutex_assert_held(&plain);
  count = table = number = 1;
}

void a_shared_assertion_allows_only_reads() {
  shared.assert_held_shared();
  table = table + 1;  // expected-error {{requires holding shared_mutex 'shared' exclusively}}
}

void sections_pass(lock2::guarded<int>& data, lock2::shared_guarded<int>& text,
                   lock2::condition_variable_any& changed) {
  mutex.lock_when([] { return mutex.assert_held(), count != 0; });
  mutex.await([] { return true; });
  changed.wait(mutex);
  --count;
  mutex.unlock();
  mutex.run([] { mutex.assert_held(), ++count; });
  *data.lock_when([](int value) { return value != 0; }) = *text.lock_shared();
}

void await_without_the_lock() {
  mutex.await([] { return true; });  // expected-error {{requires holding mutex 'mutex'}}
}

void run_with_the_lock() {
  const lock2::lock_guard held(mutex);
  mutex.run([] {});  // expected-error {{while mutex 'mutex' is held}}
}
