// lock2 and the peers that Debian has.
#include <nsync.h>
#include <pthread.h>
#include <semaphore.h>

#include <barrier>
#include <latch>
#include <lock2/lock2.hpp>
#include <semaphore>

#include "bench/abseil_locks.hpp"
#include "bench/sync/workloads.hpp"

namespace lock2::bench {
namespace {

struct PosixSemaphore {
  explicit PosixSemaphore(unsigned permits) { sem_init(&raw, 0, permits); }
  void release() { sem_post(&raw); }
  void acquire() {
    while (sem_wait(&raw) != 0) {
    }
  }

  sem_t raw{};
};

struct PosixBarrier {
  explicit PosixBarrier(unsigned count) { pthread_barrier_init(&raw, nullptr, count); }
  void arrive_and_wait() { pthread_barrier_wait(&raw); }

  pthread_barrier_t raw{};
};

struct Lock2Address {
  static void wait(std::uint32_t& word, std::uint32_t old) {
    lock2_wait(&word, old, nullptr, LOCK2_CLOCK_MONOTONIC, nullptr);
  }
  static void wake_one(std::uint32_t& word) { lock2_wake_one(&word); }
};

struct StdAddress {
  static void wait(std::uint32_t& word, std::uint32_t old) { std::atomic_ref(word).wait(old); }
  static void wake_one(std::uint32_t& word) { std::atomic_ref(word).notify_one(); }
};

struct NsyncMutex {
  template <class Predicate>
  void lock_when(const Predicate& ready) {
    nsync::nsync_mu_lock(&raw);
    nsync::nsync_mu_wait(
        &raw, [](const void* test) -> int { return (*static_cast<const Predicate*>(test))(); }, &ready, nullptr);
  }
  void unlock() { nsync::nsync_mu_unlock(&raw); }

  nsync::nsync_mu raw{};
};

template <class Mutex>
struct NeverCombines {
  void run(const auto& section) {
    const std::lock_guard held(mutex);
    section();
  }

  Mutex mutex;
};

bool add_all() {
  add_semaphore<counting_semaphore<>>("lock2");
  add_semaphore<PosixSemaphore>("glibc");
  add_semaphore<std::counting_semaphore<>>("std");
  add_barrier<barrier<>>("lock2");
  add_barrier<PosixBarrier>("glibc");
  add_barrier<std::barrier<>>("std");
  add_latch<latch>("lock2");
  add_latch<std::latch>("std");
  add("sync/stop-token", "lock2", run_turns<mutex, condition_variable_any, true>);
  add("sync/stop-token", "lock2-condition", run_turns<mutex, condition_variable, false>);
  add("sync/stop-token", "std", run_turns<std::mutex, std::condition_variable_any, true>);
  add_address<Lock2Address>("lock2");
  add_address<StdAddress>("std");
  add_await<mutex>("lock2");
  add_await<Abseil::Mutex>("abseil");
  add_await<NsyncMutex>("nsync");
  add_run<mutex>("lock2");
  add_run<NeverCombines<mutex>>("lock2-lock");
  add_run<NeverCombines<std::mutex>>("glibc");
  return true;
}

const bool kRegistered = add_all();

}  // namespace
}  // namespace lock2::bench
