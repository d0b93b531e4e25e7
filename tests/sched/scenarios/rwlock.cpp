// The rwlock, under each policy and with or without a bias.
#include "lib/rwlock/rwlock.hpp"

#include "scenarios/any_lock.hpp"

namespace sim {
namespace {

namespace internal = lock2::internal;
using internal::Policy;

enum Mode : std::uint8_t { kRead, kWrite, kUpgradable, kUpgrade };

// The fair policy goes through the public calls, and the others through those that the preload uses.
struct Rwlock {
  explicit Rwlock(Policy chosen = choose({Policy::kFair, Policy::kFair, Policy::kPreferReaders,
                                          Policy::kPreferWriters}))
      : policy(chosen) {
    if (!one_in(3)) bring_bias();
  }

  // Readers meet until the lock is biased, or nearly. Now and then so often that writes restore the bias.
  void bring_bias() {
    for (unsigned rounds = choose({1U, 1U, 3U}); rounds != 0; --rounds) {
      lock();
      unlock();
      lock_shared();
      migrate();
      for (unsigned left = choose({7U, 9U, 12U, 12U}); left != 0; --left) {
        lock_shared();
        unlock_shared();
      }
      unlock_shared();
    }
  }

  int call_until(Mode mode, lock2_clock_t clock, const timespec* time) {
    static constexpr std::array kCalls{lock2_rwlock_rdlock_until, lock2_rwlock_wrlock_until, lock2_rwlock_uplock_until,
                                       lock2_rwlock_upgrade_until};
    if (policy == Policy::kFair) return kCalls[mode](&rwlock, clock, time);
    const internal::Deadline deadline(clock, time);
    return call_as_preload(mode, &deadline);
  }

  bool call_try(Mode mode) {
    static constexpr std::array kCalls{lock2_rwlock_tryrdlock, lock2_rwlock_trywrlock, lock2_rwlock_tryuplock,
                                       lock2_rwlock_tryupgrade};
    return policy == Policy::kFair ? kCalls[mode](&rwlock) : call_as_preload(mode, nullptr) == 0;
  }

  int call_as_preload(Mode mode, const internal::Deadline* deadline) {
    if (mode == kWrite) return lock2_word_acquire(&rwlock.word) ? 0 : internal::write_lock(rwlock, policy, deadline);
    const bool acquired = internal::is_biased(rwlock)
                              ? internal::try_read_biased(rwlock, internal::KnownReader(&rwlock).slot)
                              : lock2_rwlock_rdlock_fast(&rwlock) || internal::try_read_again(rwlock);
    return acquired ? 0 : internal::read_lock(rwlock, policy, deadline);
  }

  [[nodiscard]] bool is_open(Mode mode, bool is_nested) const {
    if (mode == kWrite) return holders[kRead] + holders[kWrite] + holders[kUpgradable] == 0;
    if (mode == kUpgrade) return holders[kRead] == 0;
    const bool is_barred = waiters[kWrite] + waiters[kUpgrade] != 0 && policy != Policy::kPreferReaders && !is_nested;
    return holders[kWrite] == 0 && !is_barred && (mode == kRead || holders[kUpgradable] == 0);
  }

  bool acquire(Mode mode, const std::function<bool()>& call, bool is_nested = false) {
    bool acquired = false;
    ++waiters[mode];
    waiting_for(
        &rwlock, [&] { return is_open(mode, is_nested); }, [&] { acquired = attempt(call); });
    --waiters[mode];
    if (acquired && mode == kUpgrade) --holders[kUpgradable];
    if (acquired) ++holders[mode == kUpgrade ? kWrite : mode];
    check(holders[kUpgradable] <= 1, "exclusion: two threads hold the upgradable lock");
    return acquired;
  }

  bool hold(Mode mode, bool is_nested = false) {
    const auto call = [&] { return call_until(mode, LOCK2_CLOCK_MONOTONIC, nullptr) == 0; };
    check(acquire(mode, call, is_nested), "a wait with no deadline failed");
    return true;
  }

  bool try_hold(Mode mode) {
    const AnyDeadline deadline;
    return acquire(mode, [&] {
      return one_in(3) ? call_try(mode) : deadline.met(call_until(mode, deadline.clock, &deadline.time));
    });
  }

  void release(Mode mode) {
    static constexpr std::array kCalls{lock2_rwlock_rdunlock, lock2_rwlock_wrunlock, lock2_rwlock_upunlock};
    --holders[mode];
    if (policy == Policy::kFair) return kCalls[mode](&rwlock);
    if (mode == kRead) {
      const bool released = internal::is_biased(rwlock)
                                ? internal::try_read_unlock_biased(rwlock, internal::KnownReader(&rwlock).slot)
                                : lock2_rwlock_rdunlock_fast(&rwlock);
      if (!released) internal::read_unlock(rwlock);
    } else if (!lock2_word_release(&rwlock.word)) {
      internal::write_unlock(rwlock, policy);
    }
  }

  void downgrade(Mode from, Mode to) {
    --holders[from];
    ++holders[to];
    if (from == kUpgradable) return lock2_rwlock_downgrade_upgradable(&rwlock);
    (to == kRead ? lock2_rwlock_downgrade : lock2_rwlock_downgrade_to_upgradable)(&rwlock);
  }

  void lock() { hold(kWrite); }
  void unlock() { release(kWrite); }
  void lock_shared() { hold(kRead); }
  void unlock_shared() { release(kRead); }

  // With conversions, it goes from mode to mode at random. Nobody else may write meanwhile.
  void use_and_release(Mode mode) {
    guarded.use(/*exclusive=*/mode == kWrite);
    for (unsigned left = converts ? choose(4) : 0;; --left) {
      if (mode == kWrite) ++writes;
      if (left == 0 || mode == kRead) break;
      const unsigned writes_before = writes;
      if (mode == kWrite || one_in(4)) {
        const Mode from = std::exchange(mode, mode == kWrite && one_in(2) ? kUpgradable : kRead);
        downgrade(from, mode);
      } else if (one_in(2) ? hold(kUpgrade) : try_hold(kUpgrade)) {
        mode = kWrite;
      }
      check(writes == writes_before, "exclusion: a writer got in during an upgrade or a downgrade");
      guarded.use_again(/*exclusive=*/mode == kWrite);
    }
    release(mode);
    work(0);  // Others may run while its store is still buffered.
  }

  [[nodiscard]] Mode any_mode() const { return converts && one_in(3) ? kUpgradable : one_in(2) ? kWrite : kRead; }

  void use(Mode mode) {
    hold(mode);
    use_and_release(mode);
  }

  void use() { use(any_mode()); }

  void try_use() {
    if (const Mode mode = any_mode(); try_hold(mode)) use_and_release(mode);
  }

  void use_as_thread() { use(); }
  void try_use_as_thread() { try_use(); }

  void count_holds() const {
    sim::count_holds([this](const void* at, unsigned size, std::uint64_t value) {
      const auto& rows = internal::commons().rows;
      if (at < &rows || at >= &rows + 1) return holds_in(rwlock.word, at, size, value);
      return internal::names(reinterpret_cast<void*>(value), rwlock) ? 1 : 0;
    });
  }

  void destroy() { sim::destroy(rwlock); }

  void check_idle() {
    sim::check_idle(rwlock.word);
    check(call_try(kWrite), "left over: an idle rwlock has a reader");
  }

  lock2_rwlock_t& rwlock = make<lock2_rwlock_t>("rwlock");
  Policy policy;
  bool converts = policy == Policy::kFair && one_in(2);
  Guarded guarded;
  std::array<int, 4> holders{};
  std::array<int, 4> waiters{};
  unsigned writes = 0;
};

// Under the third policy writers keep readers out by definition.
struct RwlockFairToReaders : Rwlock {
  RwlockFairToReaders() : Rwlock(choose({Policy::kFair, Policy::kPreferReaders})) {}
};

LOCK_SCENARIOS(rwlock, Rwlock)
LOCK_SCENARIO(rwlock, RwlockFairToReaders, cannot_be_hogged, kPunctualThreads)

SCENARIO(rwlock_upgrades_and_downgrades_let_no_writer_in, kNothing) {
  Rwlock rwlock(Policy::kFair);
  rwlock.converts = true;
  spawn_some(1, 3, [&] { repeat(2, [&] { rwlock.use(kUpgradable); }); });
  spawn_some(1, 3, [&] { repeat(3, [&] { use_somehow(rwlock); }); });
  finish(rwlock);
}

SCENARIO(rwlock_cannot_be_hogged_by_overlapping_readers, kPunctualThreads) {
  Rwlock rwlock(choose({Policy::kFair, Policy::kPreferWriters}));
  unsigned hungry = spawn_some(1, 3, [&] {
    dawdle();
    rwlock.use(rwlock.converts && one_in(2) ? kUpgradable : kWrite);
    --hungry;
  });
  spawn_some(2, 3, [&] {
    for (unsigned round = 0;; ++round) {
      if (hungry == 0) break;
      check(round < 300, "starvation: a writer was passed over 300 times");
      rwlock.lock_shared();
      sleep_for((150 + choose(100)) * kMicrosecond);
      rwlock.unlock_shared();
    }
  });
  finish(rwlock);
}

// While readers are inside, one that a writer bars has to sleep as deeply as the writer.
SCENARIO(rwlock_with_readers_is_left_alone_by_those_that_slept_10_ms, kPunctualThreads) {
  Rwlock rwlock;
  rwlock.lock_shared();
  spawn_sleeper([&] { rwlock.use(kWrite); });
  const unsigned last = 1 + spawn_some(0, 4, [&] {
                          const Mode mode = rwlock.any_mode();
                          rwlock.hold(mode);
                          rwlock.release(mode);
                        });
  sleep_for(10 * kMillisecond);
  const unsigned before = steps_of(1) + steps_of(last);
  sleep_for(10 * kSecond);
  check(steps_of(1) + steps_of(last) == before, "polling: a thread that had slept for 10 ms ran again with no release");
  rwlock.unlock_shared();
  finish(rwlock);
}

// Mostly readers, so that the bias comes and goes.
SCENARIO(rwlock_excludes_while_its_bias_is_revoked_and_restored, kNothing) {
  Rwlock rwlock;
  spawn_some(2, 4, [&] { repeat(8, [&] { rwlock.use(kRead); }); });
  spawn_some(1, 2, [&] { repeat(3, [&] { use_somehow(rwlock); }); });
  finish(rwlock);
}

SCENARIO(rwlocks_that_share_slots_do_not_disturb_each_other, kNothing) {
  Rwlock outer;
  while (internal::Reader::column_of(&make<lock2_rwlock_t>("gap") + 2) != internal::Reader::column_of(&outer.rwlock)) {
  }
  Rwlock inner;
  check(internal::Reader::column_of(&inner.rwlock) == internal::Reader::column_of(&outer.rwlock), "no shared column");
  spawn_some(2, 4, [&] {
    repeat(2, [&] {
      if (one_in(2)) return use_somehow(one_in(2) ? outer : inner);
      outer.lock_shared();
      use_somehow(inner);
      outer.use_and_release(kRead);
    });
  });
  finish(outer);
  inner.check_idle();
}

SCENARIO(rwlock_excludes_when_no_memory_can_be_mapped, kNothing) {
  exhaust_memory();
  Rwlock rwlock;
  spawn_some(2, 4, [&] { repeat(2, [&] { use_somehow(rwlock); }); });
  finish(rwlock);
}

SCENARIO(rwlock_read_holds_may_be_released_by_other_threads, kNothing) {
  Rwlock rwlock;
  spawn_some(1, 2, [&] {
    rwlock.lock_shared();
    spawn([&] { rwlock.use_and_release(kRead); });
    rwlock.use();
  });
  spawn_some(1, 3, [&] { repeat(3, [&] { use_somehow(rwlock); }); });
  finish(rwlock);
}

SCENARIO(rwlock_may_be_read_locked_again_past_a_waiting_writer, kNothing) {
  RwlockFairToReaders rwlock;
  spawn_some(1, 3, [&] {
    const Mode outer = rwlock.converts ? choose({kRead, kUpgradable, kWrite}) : kRead;
    rwlock.hold(outer);
    if (outer == kWrite) rwlock.downgrade(kWrite, kRead);
    repeat(3, [&] {
      dawdle();
      rwlock.hold(kRead, /*is_nested=*/true);
      rwlock.use_and_release(kRead);
    });
    rwlock.release(outer == kWrite ? kRead : outer);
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
    rwlock.use_and_release(kRead);
  });
  repeat(4, dawdle);
  rwlock.unlock();
  finish(rwlock);
}

SCENARIO(rwlock_admits_readers_once_the_writer_ahead_gives_up, kNothing) {
  Rwlock rwlock;
  rwlock.lock_shared();
  spawn_some(1, 2, [&] { check(!rwlock.try_hold(kWrite), "exclusion: a writer got in beside a reader"); });
  spawn_some(1, 3, [&] { repeat(2, [&] { rwlock.use(kRead); }); });
  join_all();
  rwlock.unlock_shared();
  finish(rwlock);
}

SCENARIO(rwlock_keeps_new_readers_behind_a_sleeping_writer, kPunctualThreads) {
  Rwlock rwlock(choose({Policy::kFair, Policy::kPreferWriters}));
  rwlock.lock_shared();
  spawn_sleeper([&] { rwlock.use(kWrite); });
  repeat(3, [&] {
    spawn_sleeper([&] {
      rwlock.lock_shared();
      check(rwlock.guarded.uses() != 0, "order: a reader passed a writer that slept before it came");
      rwlock.use_and_release(kRead);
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
  rwlock.holders = {};
  rwlock.bring_bias();
  spawn_some(2, 3, [&] { repeat(3, [&] { use_somehow(rwlock); }); });
  finish(rwlock);
}

}  // namespace
}  // namespace sim
