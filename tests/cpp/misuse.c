/* For Clang's -Wthread-safety. With -verify, it must give exactly the errors that the comments expect. */
#include <lock2/lock2.h>

lock2_mutex_t mutex;
lock2_rwlock_t rwlock;
lock2_cond_t cond;
int counter LOCK2_GUARDED_BY(mutex);
int table LOCK2_GUARDED_BY(rwlock);

void correct_use_passes(const struct timespec *deadline) {
  lock2_mutex_lock(&mutex);
  while (counter == 0) lock2_cond_wait(&cond, &mutex);
  lock2_mutex_unlock(&mutex);
  if (lock2_mutex_trylock(&mutex)) {
    counter++;
    lock2_mutex_unlock(&mutex);
  }
  if (lock2_mutex_lock_until(&mutex, LOCK2_CLOCK_MONOTONIC, deadline) == 0) {
    counter++;
    lock2_mutex_unlock(&mutex);
  }
  lock2_rwlock_rdlock(&rwlock);
  const int seen = table;
  lock2_rwlock_rdunlock(&rwlock);
  if (!lock2_rwlock_wrlock_until(&rwlock, LOCK2_CLOCK_MONOTONIC, deadline)) {
    table = seen + 1;
    lock2_rwlock_wrunlock(&rwlock);
  }
}

void write_without_the_lock(void) { counter = 1; /* expected-error {{requires holding mutex 'mutex'}} */ }

void return_holding_it(void) {
  lock2_mutex_lock(&mutex); /* expected-note {{acquired here}} */
} /* expected-error {{still held at the end of function}} */

void unlock_without_locking(void) { lock2_mutex_unlock(&mutex); /* expected-error {{was not held}} */ }

void lock_twice(void) {
  lock2_mutex_lock(&mutex); /* expected-note {{acquired here}} */
  lock2_mutex_lock(&mutex); /* expected-error {{already held}} */
  lock2_mutex_unlock(&mutex);
}

void wait_without_the_mutex(void) { lock2_cond_wait(&cond, &mutex); /* expected-error {{requires holding}} */ }

void write_after_a_timeout(const struct timespec *deadline) {
  if (lock2_mutex_lock_until(&mutex, LOCK2_CLOCK_MONOTONIC, deadline) == 0) {
    lock2_mutex_unlock(&mutex);
  } else {
    counter = 1; /* expected-error {{requires holding}} */
  }
}

void write_under_a_read_lock(void) {
  lock2_rwlock_rdlock(&rwlock);
  table = 1; /* expected-error {{exclusively}} */
  lock2_rwlock_rdunlock(&rwlock);
}

void undo_a_read_lock_as_a_writer(void) {
  lock2_rwlock_rdlock(&rwlock);   /* expected-note {{acquired here}} */
  lock2_rwlock_wrunlock(&rwlock); /* expected-error {{expected shared access}} */
}
