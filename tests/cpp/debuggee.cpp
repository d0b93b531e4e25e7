// Puts each kind of lock into a known state, and stops for gdb_printers.py.
#include <unistd.h>

#include <lock2/lock2.hpp>

#include "support.h"

lock2_mutex_t free_mutex, busy_mutex, garbage, awaited_by_fiber;
lock2::timed_mutex timed;
lock2::small_mutex tiny;
lock2::recursive_mutex nested;
lock2::mutex cond_mutex;
lock2::condition_variable cond, idle_cond;
lock2::shared_mutex written, shared;
lock2_rwlock_t read_often, upgradable;
lock2::once_flag not_run, done;
lock2_monitor_t fresh_monitor, biased_monitor, thin_monitor, fat_monitor, deflated_monitor;
lock2::monitor cpp_monitor;
lock2_monitor_t wild_monitor;

// Thread ids, for comparing with the names that the printers give.
pid_t owner, first, second, nested_waiter, tiny_waiter, cond_waiter, writer, reader, upgrader, monitor_waiter,
    monitor_enterer;

extern "C" [[gnu::noinline]] void all_set() { asm volatile(""); }

namespace {

// Runs `function`, which never returns, until it sleeps.
template <class Function>
pid_t start(Function function) {
  return thread_id_of(start_asleep(function));
}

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
  monitor_waiter = start(wait);
  lock2_monitor_enter(&fat_monitor);
  monitor_enterer = start([] { lock2_monitor_enter(&fat_monitor); });
  wild_monitor.mark = fat_monitor.mark & 0xff;
}

void set_up_rwlocks() {
  written.lock();
  reader = start([] { written.lock_shared(); });
  shared.lock_shared();
  shared.lock_shared();
  writer = start([] { shared.lock(); });

  lock2_rwlock_rdlock(&upgradable);
  upgrader = start([] {
    lock2_rwlock_uplock(&upgradable);
    lock2_rwlock_upgrade(&upgradable);
  });

  // More holds than a thread has room for in the table.
  for (int hold = 0; hold < 100; ++hold) lock2_rwlock_rdlock(&read_often);
}

}  // namespace

int main() {
  owner = gettid();
  set_up_monitors();
  set_up_rwlocks();

  lock2_mutex_lock(&busy_mutex);
  first = start([] { lock2_mutex_lock(&busy_mutex); });
  second = start([] { lock2_mutex_lock(&busy_mutex); });
  timed.lock();
  tiny.lock();
  tiny_waiter = start([] { tiny.lock(); });
  garbage.key = 0xa5a5a5a5;

  lock2_mutex_lock(&awaited_by_fiber);
  start(&wait_as_fiber);

  nested.lock();
  nested.lock();
  nested_waiter = start([] { nested.lock(); });

  cond_waiter = start([] {
    lock2::unique_lock held(cond_mutex);
    cond.wait(held, [] { return false; });
  });

  await_naps_over();
  lock2::call_once(done, [] {});
  all_set();
  _exit(0);
}
