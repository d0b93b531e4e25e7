// The rwlock, under each policy and with or without a bias.
#include "lib/rwlock.hpp"

#include "scenarios/any_lock.hpp"

namespace sim {
namespace {

namespace internal = lock2::internal;
using internal::Policy;

// The fair policy goes through the public calls, and the others through those that the preload uses.
struct Rwlock {
  explicit Rwlock(Policy chosen = choose({Policy::kFair, Policy::kPreferReaders, Policy::kPreferWriters}))
      : policy(chosen) {
    if (one_in(16)) exhaust_memory();
    if (!one_in(3)) overlap_readers();
  }

  // That brings the bias, at once or in the middle of the scenario.
  void overlap_readers() {
    lock_shared();
    for (unsigned left = choose({7U, 8U, 16U}); left != 0; --left) {
      lock_shared();
      unlock_shared();
    }
    unlock_shared();
  }

  int acquire(bool exclusive, lock2_clock_t clock = LOCK2_CLOCK_MONOTONIC, const timespec* deadline = nullptr) {
    if (policy == Policy::kFair && deadline == nullptr) {
      (exclusive ? lock2_rwlock_wrlock : lock2_rwlock_rdlock)(&rwlock);
      return 0;
    }
    if (policy == Policy::kFair) {
      return (exclusive ? lock2_rwlock_wrlock_until : lock2_rwlock_rdlock_until)(&rwlock, clock, deadline);
    }
    return (exclusive ? internal::write_lock : internal::read_lock)(rwlock, policy, {clock, deadline});
  }

  bool try_acquire(bool exclusive) {
    if (exclusive) return lock2_rwlock_trywrlock(&rwlock);
    return policy == Policy::kFair ? lock2_rwlock_tryrdlock(&rwlock) : internal::try_read_lock(rwlock, policy) == 0;
  }

  void hold(bool exclusive) {
    check(attempt([&] { return acquire(exclusive) == 0; }), "a wait with no deadline failed");
  }

  void release(bool exclusive) { (exclusive ? lock2_rwlock_wrunlock : lock2_rwlock_rdunlock)(&rwlock); }

  void wait() { acquire(/*exclusive=*/true); }
  void lock() { hold(/*exclusive=*/true); }
  void unlock() { release(/*exclusive=*/true); }
  void lock_shared() { hold(/*exclusive=*/false); }
  void unlock_shared() { release(/*exclusive=*/false); }

  void use_and_release(bool exclusive) {
    guarded.use(exclusive);
    release(exclusive);
  }

  void use(bool exclusive = one_in(3)) {
    hold(exclusive);
    use_and_release(exclusive);
  }

  void try_use() {
    const bool exclusive = one_in(2);
    const AnyDeadline deadline;
    const auto try_once = [&] {
      return one_in(3) ? try_acquire(exclusive) : deadline.met(acquire(exclusive, deadline.clock, &deadline.time));
    };
    if (attempt(try_once)) use_and_release(exclusive);
  }

  [[nodiscard]] const void* key() const { return &rwlock.word.key; }
  void destroy() { sim::destroy(rwlock); }

  void check_idle() {
    for (const void* waitm : rwlock.waitm) sim::check_idle(rwlock.word, waitm);
    check(try_acquire(/*exclusive=*/true), "left over: an idle rwlock has a reader");
  }

  lock2_rwlock_t& rwlock = make<lock2_rwlock_t>("rwlock");
  Policy policy;
  Guarded guarded;
};

// Under the third policy a waiting writer keeps readers out by definition, even if it is stopped.
struct RwlockFairToReaders : Rwlock {
  RwlockFairToReaders() : Rwlock(choose({Policy::kFair, Policy::kPreferReaders})) {}
};

LOCK_SCENARIOS(rwlock, Rwlock)
LOCK_SCENARIO(rwlock, RwlockFairToReaders, lets_others_past_stopped_waiters, kTimers)
LOCK_SCENARIO(rwlock, RwlockFairToReaders, cannot_be_hogged, kPunctualThreads)

SCENARIO(rwlock_read_holds_may_be_released_by_other_threads, kNothing) {
  Rwlock rwlock;
  spawn_some(1, 2, [&] {
    rwlock.lock_shared();
    spawn([&] { rwlock.use_and_release(/*exclusive=*/false); });
    rwlock.use();
  });
  spawn_some(1, 3, [&] { repeat(3, [&] { use_somehow(rwlock); }); });
  finish(rwlock);
}

SCENARIO(rwlock_that_prefers_readers_may_be_read_locked_again, kNothing) {
  Rwlock rwlock(Policy::kPreferReaders);
  spawn_some(1, 3, [&] {
    rwlock.lock_shared();
    repeat(3, [&] { rwlock.use(/*exclusive=*/false); });
    rwlock.unlock_shared();
  });
  spawn_some(1, 3, [&] { repeat(2, [&] { use_somehow(rwlock); }); });
  finish(rwlock);
}

// None leaves before all are inside, so a reader that is left asleep stops them all.
SCENARIO(rwlock_admits_all_waiting_readers_together, kNothing) {
  Rwlock rwlock;
  unsigned inside = 0;
  unsigned readers = 0;
  rwlock.lock();
  readers = spawn_some(2, 5, [&] {
    rwlock.lock_shared();
    ++inside;
    await([&] { return inside == readers; });
    rwlock.use_and_release(/*exclusive=*/false);
  });
  repeat(4, dawdle);
  rwlock.unlock();
  finish(rwlock);
}

SCENARIO(rwlock_admits_readers_once_the_writer_ahead_gives_up, kNothing) {
  Rwlock rwlock;
  rwlock.lock_shared();
  spawn_some(1, 2, [&] {
    const AnyDeadline deadline;
    const auto acquire = [&] { return deadline.met(rwlock.acquire(true, deadline.clock, &deadline.time)); };
    check(!attempt(acquire), "exclusion: a writer got in beside a reader");
  });
  spawn_some(1, 3, [&] { repeat(2, [&] { rwlock.use(/*exclusive=*/false); }); });
  join_all();
  rwlock.unlock_shared();
  finish(rwlock);
}

SCENARIO(rwlock_keeps_new_readers_behind_a_sleeping_writer, kPunctualThreads) {
  Rwlock rwlock(choose({Policy::kFair, Policy::kPreferWriters}));
  rwlock.lock_shared();
  spawn_sleeper([&] { rwlock.use(/*exclusive=*/true); });
  repeat(3, [&] {
    spawn_sleeper([&] {
      rwlock.lock_shared();
      check(rwlock.guarded.uses() != 0, "order: a reader passed a writer that slept before it came");
      rwlock.use_and_release(/*exclusive=*/false);
    });
  });
  rwlock.unlock_shared();
  finish(rwlock);
}

SCENARIO(rwlock_that_is_zeroed_while_read_locked_has_no_reader, kNothing) {
  Rwlock rwlock;
  rwlock.lock_shared();
  write(&rwlock.rwlock, sizeof rwlock.rwlock);
  rwlock.rwlock = {};
  rwlock.overlap_readers();
  spawn_some(2, 3, [&] { repeat(3, [&] { use_somehow(rwlock); }); });
  finish(rwlock);
}

SCENARIO(rwlock_survives_abandoned_reads, kNothing) {
  Rwlock rwlock;
  spawn_some(1, 3, [&] {
    const auto read_lock = [&] { rwlock.acquire(/*exclusive=*/false); };
    if (attempt([&] { return cancellable(read_lock, rwlock.key()); })) rwlock.use_and_release(false);
  });
  spawn_some(1, 3, [&] { repeat(2, [&] { rwlock.use(one_in(2)); }); });
  finish(rwlock);
}

}  // namespace
}  // namespace sim
