// Puts each kind of lock into a known state, and stops for gdb_printers.py.
#include <unistd.h>

#include <lock2/lock2.hpp>

#include "internals.h"
#include "support.h"

lock2_mutex_t free_mutex, busy_mutex, garbage, awaited_by_fiber;
lock2::timed_mutex timed;
lock2::recursive_mutex nested;
lock2::mutex cond_mutex;
lock2::condition_variable cond, idle_cond;
lock2::shared_mutex written, shared;
lock2_rwlock_t biased, upgradable;
lock2::once_flag not_run, done;
lock2_monitor_t fresh_monitor, biased_monitor, thin_monitor, fat_monitor, deflated_monitor;
lock2::monitor cpp_monitor;
lock2_monitor_t wild_monitor;

// Thread ids, for comparing with the names that the printers give.
pid_t owner, first, second, nested_waiter, cond_waiter, writer, reader, upgrader, monitor_waiter, monitor_enterer;

extern "C" [[gnu::noinline]] void all_set() { asm volatile(""); }

namespace {

// Runs `function` on a thread that never ends, and returns once that has parked `times` times.
template <class Function>
void start(pid_t& id, uint64_t times, Function function) {
  const uint64_t parks = lock2_counters_get().parks;
  std::thread([&id, function] {
    id = gettid();
    function();
  }).detach();
  AWAIT(lock2_counters_get().parks >= parks + times);
}

// A waiter for a lock naps before it sleeps for good.
constexpr uint64_t kOnLock = 2;
constexpr uint64_t kOnCondition = 1;

void wait_as_fiber() {
  const auto suspend = [](void*, lock2_clock_t, const timespec*) -> bool {
    for (;;) pause();
  };
  const lock2_waiter_t waiter{suspend, [](void*) {}, &awaited_by_fiber};
  lock2_mutex_lock_with(&awaited_by_fiber, &waiter, LOCK2_CLOCK_MONOTONIC, nullptr);
}

void set_up_monitors() {
  lock2_monitor_enter(&biased_monitor);
  lock2_monitor_enter(&biased_monitor);
  lock2_monitor_allow_bias(false);
  for (int depth = 0; depth < 3; ++depth) lock2_monitor_enter(&thin_monitor);

  const timespec past{};
  lock2_monitor_enter(&deflated_monitor);
  lock2_monitor_wait_until(&deflated_monitor, LOCK2_CLOCK_MONOTONIC, &past);
  lock2_monitor_exit(&deflated_monitor);
  lock2_monitor_deflate_idle();

  const auto wait = [] {
    lock2_monitor_enter(&fat_monitor);
    lock2_monitor_wait(&fat_monitor);
  };
  start(monitor_waiter, kOnCondition, wait);
  lock2_monitor_enter(&fat_monitor);
  start(monitor_enterer, kOnLock, [] { lock2_monitor_enter(&fat_monitor); });
  wild_monitor.mark = fat_monitor.mark & 0xff;
}

void set_up_rwlocks() {
  written.lock();
  start(reader, kOnLock, [] { written.lock_shared(); });
  shared.lock_shared();
  shared.lock_shared();
  start(writer, kOnLock, [] { shared.lock(); });

  lock2_rwlock_rdlock(&upgradable);
  start(upgrader, kOnLock, [] {
    lock2_rwlock_uplock(&upgradable);
    lock2_rwlock_upgrade(&upgradable);
  });

  // Readers that overlap often enough bias the lock. The next hold is then in the slot table, not in the count.
  lock2_rwlock_rdlock(&biased);
  disown_read_hold(&biased);
  for (int overlaps = 0; overlaps < 1000 && !is_biased(&biased); ++overlaps) {
    lock2_rwlock_rdlock(&biased);
    lock2_rwlock_rdunlock(&biased);
  }
  lock2_rwlock_rdlock(&biased);
}

}  // namespace

int main() {
  owner = gettid();
  set_up_monitors();
  set_up_rwlocks();

  lock2_mutex_lock(&busy_mutex);
  start(first, kOnLock, [] { lock2_mutex_lock(&busy_mutex); });
  start(second, kOnLock, [] { lock2_mutex_lock(&busy_mutex); });
  timed.lock();
  garbage.word.key = 0xa5a5a5a5;

  pid_t fibers_thread = 0;
  lock2_mutex_lock(&awaited_by_fiber);
  start(fibers_thread, 1, wait_as_fiber);

  nested.lock();
  nested.lock();
  start(nested_waiter, kOnLock, [] { nested.lock(); });

  start(cond_waiter, kOnCondition, [] {
    lock2::unique_lock held(cond_mutex);
    cond.wait(held, [] { return false; });
  });

  await_others_asleep();
  lock2::call_once(done, [] {});
  all_set();
  _exit(0);
}
