// The semaphore, first with one permit as a lock, and the waits with no stack that it shares with the mutex.
#include "scenarios/any_lock.hpp"

namespace sim {
namespace {

// Drives an async wait to its end, as a scheduler would. Another thread may expire it.
template <class Begin>
bool wait_async(Begin begin, bool may_expire) {
  auto& async = make<lock2_async_t>("async");
  Semaphore notices;
  notices.create();
  lock2_async_init(
      &async, [](void* semaphore) { static_cast<Semaphore*>(semaphore)->post(); }, &notices);
  const auto expire = [&async] {
    dawdle();
    lock2_async_expire(&async);
  };
  const unsigned timer = may_expire ? spawn(expire) : 0;
  int result = begin(&async);
  for (; result == EINPROGRESS; result = lock2_async_continue(&async)) {
    while (notices.wait({}) != Sleep::kWoken) {
    }
  }
  check(result == 0 || (result == ETIMEDOUT && may_expire), "an async wait ended with an unexpected error");
  if (may_expire) join(timer);
  notices.destroy();
  destroy(async);
  return result == 0;
}

struct Permits {
  explicit Permits(std::uint32_t permits) : left(permits) { lock2_semaphore_release(&semaphore, permits); }

  bool take(bool as_fiber, bool may_fail) {
    return take_by([&] {
      if (may_fail && one_in(4)) return lock2_semaphore_try_acquire(&semaphore);
      return call_wait(std::bind_front(lock2_semaphore_acquire_with, &semaphore), as_fiber, may_fail);
    });
  }

  bool take_by(const std::function<bool()>& call) {
    bool taken = false;
    waiting_for(
        &semaphore, [this] { return semaphore.permits != 0; }, [&] { taken = call(); });
    if (taken) check(left-- != 0, "a permit was taken that nobody gave");
    return taken;
  }

  void give(std::uint32_t permits) {
    left += permits;
    lock2_semaphore_release(&semaphore, permits);
  }

  lock2_semaphore_t& semaphore = make<lock2_semaphore_t>("semaphore");
  std::uint32_t left;
  bool has_fibers = one_in(3);
};

struct OnePermit : Permits {
  OnePermit() : Permits(1) {}

  void lock() { take(/*as_fiber=*/false, /*may_fail=*/false); }
  void unlock() { give(1); }

  void use(bool as_fiber, bool may_fail) {
    if (!take(as_fiber, may_fail)) return;
    guarded.use();
    unlock();
  }

  void use() { use(has_fibers && one_in(2), /*may_fail=*/false); }
  void try_use() { use(has_fibers && one_in(2), /*may_fail=*/true); }
  void use_as_thread() { use(/*as_fiber=*/false, /*may_fail=*/false); }
  void try_use_as_thread() { use(/*as_fiber=*/false, /*may_fail=*/true); }

  bool seize() {
    const timespec deadline = haste.deadline();
    return take_by([&] {
      return haste.tries ? lock2_semaphore_try_acquire(&semaphore)
                         : lock2_semaphore_acquire_until(&semaphore, LOCK2_CLOCK_MONOTONIC, &deadline) == 0;
    });
  }

  void contend() {
    const timespec deadline = soon();
    check(lock2_semaphore_acquire_until(&semaphore, LOCK2_CLOCK_MONOTONIC, &deadline) == ETIMEDOUT,
          "a permit was taken that nobody gave");
  }

  void count_holds() const {
    sim::count_holds([this](const void* at, std::uint64_t value) {
      return at == &semaphore && static_cast<std::uint32_t>(value) == 0 ? 1 : 0;
    });
  }

  void check_idle() const {
    check(semaphore.permits == 1, "left over: the permit is gone");
    check(is_disturbed() || semaphore.sleepers == 0, "left over: an idle semaphore has a waiter or a hand-off");
  }

  void destroy() { sim::destroy(semaphore); }

  Guarded guarded;
  Haste haste;
};

LOCK_SCENARIOS(semaphore, OnePermit)
LOCK_SCENARIO(semaphore, OnePermit, cannot_be_hogged, kPunctualThreads)

// Releases overlap, and several may count on one waiter that is awake.
SCENARIO(semaphore_brings_every_permit_to_a_waiter, kNothing) {
  Permits permits(0);
  unsigned owed = spawn_some(2, 4, [&] {
    dawdle();
    while (!permits.take(permits.has_fibers && one_in(2), /*may_fail=*/one_in(3))) {
    }
  });
  if (one_in(2)) sleep_for(2 * kNap);
  spawn_some(2, 3, [&] {
    for (dawdle(); owed != 0;) {
      const unsigned batch = one_in(2) ? 1 : 1 + choose(owed);
      owed -= batch;
      permits.give(batch);
    }
  });
  join_all();
  check(!lock2_semaphore_try_acquire(&permits.semaphore), "a permit is left over");
}

// A hog wakes the waiters in vain until they ask for hand-offs, which may outlast those that give up.
SCENARIO(semaphore_loses_no_permit_to_a_hand_off, kNothing) {
  Permits permits(1 + choose(2));
  const auto take = [&](bool may_fail) { return permits.take(permits.has_fibers && one_in(2), may_fail); };
  spawn_some(1, 2, [&] {
    take(/*may_fail=*/false);
    repeat(8, [&] {
      sleep_for(choose(100) * kMicrosecond);
      without_switching([&] {
        permits.give(1);
        take(/*may_fail=*/false);
      });
    });
    permits.give(1);
  });
  spawn_some(2, 4, [&] {
    if (!take(/*may_fail=*/one_in(2))) return;
    dawdle();
    permits.give(1);
  });
  join_all();
  check(permits.semaphore.permits == permits.left && permits.semaphore.sleepers == 0,
        "left over: an idle semaphore has lost a permit, or has a waiter or a hand-off");
}

SCENARIO(async_waits_share_a_semaphore_with_threads, kNothing) {
  OnePermit permit;
  const auto begin = [&](lock2_async_t* async) { return lock2_async_acquire(async, &permit.semaphore); };
  unsigned timers = 0;
  spawn_some(1, 2, [&] {
    repeat(2, [&] {
      const auto wait = [&] { return attempt([&] { return wait_async(begin, one_in(4) && ++timers < 4); }); };
      if (!permit.take_by(wait)) return;
      permit.guarded.use();
      permit.unlock();
    });
  });
  spawn_some(1, 2, [&] { repeat(2, [&] { use_somehow(permit); }); });
  finish(permit);
}

// With no timer behind it, an unlock that missed it would be a hang.
SCENARIO(async_waits_share_a_mutex_with_threads, kNothing) {
  auto& mutex = make_mutex();
  Guarded guarded;
  const auto begin = [&](lock2_async_t* async) { return lock2_async_lock(async, &mutex); };
  unsigned timers = 0;
  spawn_some(2, 3, [&] {
    repeat(2, [&] {
      bool acquired = true;
      const auto wait = [&] { acquired = attempt([&] { return wait_async(begin, one_in(4) && ++timers < 4); }); };
      one_in(2) ? lock(mutex)
                : expecting(
                      mutex, [] { return true; }, wait);
      if (!acquired) return;
      guarded.use();
      unlock(mutex);
    });
  });
  join_all();
  check_idle(mutex);
}

}  // namespace
}  // namespace sim
