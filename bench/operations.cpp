// Single operations, in a loop with nothing else.
#include <benchmark/benchmark.h>

#include <mutex>

#include "bench/contestants.hpp"

namespace lock2::bench {
namespace {

template <class Object, class Operation>
void add_loop(const std::string& workload, const char* contestant, unsigned threads, Operation operation) {
  add("operations/" + workload, contestant, [=] {
    alignas(64) Object object;
    return run({threads}, [&](Worker& worker) {
      std::uint64_t done = 0;
      for (; worker.running(); ++done) operation(object);
      worker.operations = done;
    });
  });
}

// The preload passes this kind on to glibc.
struct ProcessSharedMutex : Glibc::Mutex {
  ProcessSharedMutex() {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&raw, &attributes);
  }
};

constexpr auto kLockOnce = [](auto& mutex) { const std::lock_guard held(mutex); };

template <class Family>
void add_operations() {
  using Mutex = typename Family::Mutex;
  const char* name = Family::kName;
  add_loop<char>("short-lived", name, 1, [](char& /*unused*/) {
    Mutex mutex;
    benchmark::DoNotOptimize(&mutex);
    kLockOnce(mutex);
  });
  if constexpr (requires(Mutex mutex) { mutex.try_lock(); }) {
    add_loop<Mutex>("try", name, 1, [](Mutex& mutex) {
      if (mutex.try_lock()) mutex.unlock();
    });
  }
  if constexpr (requires(Mutex mutex) { mutex.lock_with_deadline(); }) {
    const auto lock_with_deadline = [](Mutex& mutex) {
      mutex.lock_with_deadline();
      mutex.unlock();
    };
    add_loop<Mutex>("deadline", name, 1, lock_with_deadline);
    add_loop<Mutex>("deadline-8", name, 8, lock_with_deadline);
  }
  if constexpr (requires { typename Family::Cond; }) {
    add_loop<typename Family::Cond>("idle-signal", name, 1, [](auto& cond) { cond.notify_one(); });
  }
  if constexpr (requires { typename Family::Recursive; }) {
    add_loop<typename Family::Recursive>("recursive", name, 1, kLockOnce);
    add_loop<typename Family::Recursive>("recursive-twice", name, 1, [](auto& mutex) {
      const std::lock_guard held(mutex);
      benchmark::ClobberMemory();
      kLockOnce(mutex);
      benchmark::ClobberMemory();
    });
  }
  if constexpr (requires { typename Family::Once; }) {
    add_loop<typename Family::Once>("once", name, 1, [](auto& once) { once.call(); });
  }
}

const bool kRegistered = (for_each_family([]<class Family>() { add_operations<Family>(); }),
                          add_loop<ProcessSharedMutex>("passed-on", Glibc::kName, 1, kLockOnce), true);

}  // namespace
}  // namespace lock2::bench
