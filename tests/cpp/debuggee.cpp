// Puts each kind of lock into a known state, and stops for gdb_printers.py.
#include <unistd.h>

#include <lock2/lock2.hpp>

#include "support.h"

lock2_mutex_t free_mutex, busy_mutex, garbage, looped;
lock2::timed_mutex timed;
lock2::recursive_mutex nested;
lock2::mutex cond_mutex;
lock2::condition_variable cond, idle_cond;
lock2::shared_mutex written, shared;
lock2_rwlock_t biased;
lock2::once_flag not_run, done;
lock2_monitor_t fresh_monitor, biased_monitor, thin_monitor, fat_monitor, deflated_monitor;
lock2::monitor cpp_monitor;

// Thread ids, for comparing with the names that the printers give.
pid_t owner, first, second, nested_waiter, cond_waiter, writer, monitor_waiter, monitor_enterer;

extern "C" [[gnu::noinline]] void all_set() { asm volatile(""); }

namespace {

// Runs `function` on a thread that never ends, and returns once `has_arrived` holds.
template <class Function, class Predicate>
void start(pid_t& id, Function function, Predicate has_arrived) {
  std::thread([&id, function] {
    id = gettid();
    function();
  }).detach();
  AWAIT(has_arrived());
}

template <class Function>
void start_in(void* const& line, pid_t& id, Function function) {
  const void* newest = lock2_atomic_load_ptr(&line);
  start(id, function, [&] { return lock2_atomic_load_ptr(&line) != newest; });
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
  start(monitor_waiter, wait, [] { return lock2_monitor_inspect(&fat_monitor).waiting == 1; });
  lock2_monitor_enter(&fat_monitor);
  // The waiter parks only once, so of two more parks one is the new thread's.
  const uint64_t parks = lock2_counters_get().parks;
  start(
      monitor_enterer, [] { lock2_monitor_enter(&fat_monitor); },
      [parks] { return lock2_counters_get().parks >= parks + 2; });
}

}  // namespace

int main() {
  owner = gettid();
  set_up_monitors();

  lock2_mutex_lock(&busy_mutex);
  start_in(busy_mutex.waitm, first, [] { lock2_mutex_lock(&busy_mutex); });
  start_in(busy_mutex.waitm, second, [] { lock2_mutex_lock(&busy_mutex); });
  timed.lock();
  garbage.waitm = reinterpret_cast<void*>(8);
  looped.waitm = &looped.waitm;

  nested.lock();
  nested.lock();
  start_in(nested.native_handle()->mutex.waitm, nested_waiter, [] { nested.lock(); });

  start_in(cond.native_handle()->waitm, cond_waiter, [] {
    lock2::unique_lock held(cond_mutex);
    cond.wait(held, [] { return false; });
  });

  written.lock();
  shared.lock_shared();
  shared.lock_shared();
  start_in(shared.native_handle()->waitm[0], writer, [] { shared.lock(); });

  // Readers that overlap often enough bias the lock. The next hold is then in the slot table, not in the count.
  lock2_rwlock_rdlock(&biased);
  for (int overlaps = 0; overlaps < 100'000 && (biased.word.key & LOCK2_KEY_BIASED) == 0; ++overlaps) {
    lock2_rwlock_rdlock(&biased);
    lock2_rwlock_rdunlock(&biased);
  }
  lock2_rwlock_rdlock(&biased);

  lock2::call_once(done, [] {});
  all_set();
  _exit(0);
}
