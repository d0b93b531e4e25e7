// lock2's C types, with the member functions that the workloads call.
#pragma once

#include <lock2/cond.h>
#include <lock2/mutex.h>
#include <lock2/rwlock.h>

namespace lock2::cores::shipped {

struct Mutex {
  void lock() LOCK2_UNCHECKED { lock2_mutex_lock(&raw); }
  void unlock() LOCK2_UNCHECKED { lock2_mutex_unlock(&raw); }

  lock2_mutex_t raw;
};

struct Rwlock {
  void lock() LOCK2_UNCHECKED { lock2_rwlock_wrlock(&raw); }
  void unlock() LOCK2_UNCHECKED { lock2_rwlock_wrunlock(&raw); }
  void lock_shared() LOCK2_UNCHECKED { lock2_rwlock_rdlock(&raw); }
  void unlock_shared() LOCK2_UNCHECKED { lock2_rwlock_rdunlock(&raw); }

  lock2_rwlock_t raw;
};

struct Cond {
  void wait(Mutex& mutex) LOCK2_UNCHECKED { lock2_cond_wait(&raw, &mutex.raw); }
  void notify_one() { lock2_cond_signal(&raw); }
  void notify_all() { lock2_cond_broadcast(&raw); }

  lock2_cond_t raw;
};

}  // namespace lock2::cores::shipped
