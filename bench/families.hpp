// lock2 through each of its interfaces, and the peers that Debian has.
#pragma once

#include <dlfcn.h>
#include <lock2/lock2.h>
#include <nsync.h>
#include <oneapi/tbb/mutex.h>
#include <oneapi/tbb/rw_mutex.h>

#include <lock2/lock2.hpp>
#include <tuple>

#include "bench/abseil_locks.hpp"
#include "bench/classic.hpp"
#include "bench/cores/models/swift_mutex.hpp"
#include "bench/harness.hpp"
#include "bench/pthread_locks.hpp"

namespace lock2::bench {

// The C API, through `Api`: inlined, or by the exported symbols of a shared library.
#define LOCK2_BENCH_CALL(function, ...) Api::template call<function>(#function, __VA_ARGS__)

template <class Api>
struct Lock2C {
  static constexpr const char* kName = Api::kName;
  struct Mutex {
    void lock() { LOCK2_BENCH_CALL(lock2_mutex_lock, &raw); }
    bool try_lock() { return LOCK2_BENCH_CALL(lock2_mutex_trylock, &raw); }
    void lock_with_deadline() { LOCK2_BENCH_CALL(lock2_mutex_lock_until, &raw, LOCK2_CLOCK_REALTIME, &kFarFuture); }
    void unlock() { LOCK2_BENCH_CALL(lock2_mutex_unlock, &raw); }
    lock2_mutex_t raw{};
  };
  struct Cond {
    void wait(Mutex& mutex) { LOCK2_BENCH_CALL(lock2_cond_wait, &raw, &mutex.raw); }
    void notify_one() { LOCK2_BENCH_CALL(lock2_cond_signal, &raw); }
    void notify_all() { LOCK2_BENCH_CALL(lock2_cond_broadcast, &raw); }
    lock2_cond_t raw{};
  };
  struct Recursive {
    void lock() { LOCK2_BENCH_CALL(lock2_recursive_lock, &raw); }
    void unlock() { LOCK2_BENCH_CALL(lock2_recursive_unlock, &raw); }
    lock2_recursive_t raw{};
  };
  struct RwLock {
    void lock() { LOCK2_BENCH_CALL(lock2_rwlock_wrlock, &raw); }
    void unlock() { LOCK2_BENCH_CALL(lock2_rwlock_wrunlock, &raw); }
    void lock_shared() { LOCK2_BENCH_CALL(lock2_rwlock_rdlock, &raw); }
    void unlock_shared() { LOCK2_BENCH_CALL(lock2_rwlock_rdunlock, &raw); }
    lock2_rwlock_t raw{};
  };
  struct Once {
    void call() {
      LOCK2_BENCH_CALL(
          lock2_once_call, &raw, +[](void* /*argument*/) {}, nullptr);
    }
    lock2_once_t raw{};
  };
};

struct Inlined {
  static constexpr const char* kName = "lock2";

  template <auto function, class... Arguments>
  static auto call(const char* /*name*/, Arguments... arguments) {
    return function(arguments...);
  }
};

template <class Library>
struct Exported : Library {
  template <auto function, class... Arguments>
  static auto call(const char* name, Arguments... arguments) {
    static const auto symbol = reinterpret_cast<decltype(function)>(find(name));
    return symbol(arguments...);
  }

  static void* find(const char* name) {
    void* library = dlopen(Library::kPath, RTLD_NOW);
    if (library == nullptr) require(false, dlerror());
    return dlsym(library, name);
  }
};

struct SharedLibrary {
  static constexpr const char* kName = "lock2-shared";
  static constexpr const char* kPath = LOCK2_BENCH_SHARED;
};

struct SemaphoreLibrary {
  static constexpr const char* kName = "lock2-semaphore";
  static constexpr const char* kPath = LOCK2_BENCH_SEMAPHORE;
};

struct Lock2Cpp {
  static constexpr const char* kName = "lock2-cpp";
  using Mutex = lock2::mutex;
  struct Cond : lock2::condition_variable {
    void wait(Mutex& mutex) {
      lock2::unique_lock<Mutex> held(mutex, std::adopt_lock);
      condition_variable::wait(held);
      held.release();
    }
  };
  using Recursive = lock2::recursive_mutex;
  using RwLock = lock2::shared_mutex;
  struct Once {
    void call() {
      lock2::call_once(flag, [] {});
    }
    lock2::once_flag flag;
  };
};

struct Lock2Small {
  static constexpr const char* kName = "lock2-small";
  struct Mutex {
    void lock() { lock2_small_mutex_lock(&raw); }
    void unlock() { lock2_small_mutex_unlock(&raw); }
    lock2_small_mutex_t raw{};
  };
};

struct Nsync {
  static constexpr const char* kName = "nsync";
  struct Mutex {
    void lock() { nsync::nsync_mu_lock(&raw); }
    bool try_lock() { return nsync::nsync_mu_trylock(&raw) != 0; }
    void unlock() { nsync::nsync_mu_unlock(&raw); }
    void lock_shared() { nsync::nsync_mu_rlock(&raw); }
    void unlock_shared() { nsync::nsync_mu_runlock(&raw); }
    nsync::nsync_mu raw{};
  };
  struct Cond {
    void wait(Mutex& mutex) { nsync::nsync_cv_wait(&raw, &mutex.raw); }
    void notify_one() { nsync::nsync_cv_signal(&raw); }
    void notify_all() { nsync::nsync_cv_broadcast(&raw); }
    nsync::nsync_cv raw{};
  };
  using RwLock = Mutex;
};

struct Tbb {
  static constexpr const char* kName = "tbb";
  using Mutex = tbb::mutex;
  using RwLock = tbb::rw_mutex;
};

struct Swift {
  static constexpr const char* kName = "swift";
  using Mutex = cores::models::SwiftMutex;
};

struct Classic {
  static constexpr const char* kName = "classic";
  using Mutex = ClassicMutex;
};

using Families =
    std::tuple<Lock2C<Inlined>, Lock2Cpp, Lock2Small, Lock2C<Exported<SharedLibrary>>,
               Lock2C<Exported<SemaphoreLibrary>>, Glibc, GlibcAdaptive, Abseil, Nsync, Tbb, Swift, Classic>;

}  // namespace lock2::bench
