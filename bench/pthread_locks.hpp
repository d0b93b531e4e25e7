// glibc's locks, behind the standard's member names.
#pragma once

#include <pthread.h>

namespace lock2::bench {

inline constexpr timespec kFarFuture{4'000'000'000, 0};

template <int kind>
struct PthreadMutex {
  PthreadMutex() {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, kind);
    pthread_mutex_init(&raw, &attributes);
  }
  ~PthreadMutex() { pthread_mutex_destroy(&raw); }
  void lock() { pthread_mutex_lock(&raw); }
  bool try_lock() { return pthread_mutex_trylock(&raw) == 0; }
  void lock_with_deadline() { pthread_mutex_timedlock(&raw, &kFarFuture); }
  void unlock() { pthread_mutex_unlock(&raw); }
  pthread_mutex_t raw{};
};

template <>
inline PthreadMutex<PTHREAD_MUTEX_DEFAULT>::PthreadMutex() {
  pthread_mutex_init(&raw, nullptr);
}

struct PthreadCond {
  void wait(auto& mutex) { pthread_cond_wait(&raw, &mutex.raw); }
  void notify_one() { pthread_cond_signal(&raw); }
  void notify_all() { pthread_cond_broadcast(&raw); }
  pthread_cond_t raw = PTHREAD_COND_INITIALIZER;
};

// Run under LD_PRELOAD, this one measures the preload.
struct Glibc {
  static constexpr const char* kName = "glibc";
  using Mutex = PthreadMutex<PTHREAD_MUTEX_DEFAULT>;
  using Cond = PthreadCond;
  using Recursive = PthreadMutex<PTHREAD_MUTEX_RECURSIVE>;
  struct RwLock {
    void lock() { pthread_rwlock_wrlock(&raw); }
    void unlock() { pthread_rwlock_unlock(&raw); }
    void lock_shared() { pthread_rwlock_rdlock(&raw); }
    void unlock_shared() { pthread_rwlock_unlock(&raw); }
    pthread_rwlock_t raw = PTHREAD_RWLOCK_INITIALIZER;
  };
  struct Once {
    void call() {
      pthread_once(&raw, [] {});
    }
    pthread_once_t raw = PTHREAD_ONCE_INIT;
  };
};

struct GlibcAdaptive {
  static constexpr const char* kName = "adaptive";
  using Mutex = PthreadMutex<PTHREAD_MUTEX_ADAPTIVE_NP>;
  using Cond = PthreadCond;
};

}  // namespace lock2::bench
