// The rwlock, under each policy.
#include "lib/rwlock/rwlock.hpp"

#include <lock2/held.h>

#include <algorithm>
#include <array>
#include <set>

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
    if (one_in(2)) start_turns(rwlock.writers);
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
    bool acquired = false;
    without_sleeping(
        [&] { acquired = policy == Policy::kFair ? kCalls[mode](&rwlock) : call_as_preload(mode, nullptr) == 0; });
    return acquired;
  }

  int call_as_preload(Mode mode, const internal::Deadline* deadline) {
    if (mode == kWrite) return internal::write_lock(rwlock, policy, deadline);
    return deadline != nullptr && internal::try_read_fast(rwlock) ? 0 : internal::read_lock(rwlock, policy, deadline);
  }

  [[nodiscard]] bool is_open(Mode mode, bool is_nested) const {
    if (mode == kWrite) return holders[kRead] + holders[kWrite] + holders[kUpgradable] == 0;
    if (mode == kUpgrade) return holders[kRead] == 0;
    if (holders[kWrite] != 0) return false;
    if (mode == kUpgradable) return holders[kUpgradable] == 0 && (is_nested || waiters[kWrite] == 0);
    return is_nested || waiters[kWrite] + waiters[kUpgrade] == 0 ||
           (policy == Policy::kPreferReaders && holders[kRead] != 0);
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
    if (mode == kWrite) return internal::write_unlock(rwlock, policy);
    check(internal::try_read_unlock_fast(rwlock) || internal::read_unlock(rwlock), "a read unlock found no reader");
  }

  void downgrade(Mode from, Mode to) {
    --holders[from];
    ++holders[to];
    if (from == kUpgradable) return lock2_rwlock_downgrade_upgradable(&rwlock);
    (to == kRead ? lock2_rwlock_downgrade : lock2_rwlock_downgrade_to_upgradable)(&rwlock);
  }

  void lock() { hold(kWrite); }
  void unlock() { release(kWrite); }
  bool seize() {
    return acquire(kWrite, [this] { return call_try(kWrite); });
  }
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

  void use_as_thread() { use(kWrite); }

  void try_use_as_thread() {
    if (try_hold(kWrite)) use_and_release(kWrite);
  }

  void contend() {
    for (const Mode mode : {kRead, kWrite}) {
      const timespec deadline = soon();
      check(call_until(mode, LOCK2_CLOCK_MONOTONIC, &deadline) == ETIMEDOUT, "exclusion: a written rwlock was locked");
    }
  }

  // A writer that has the mutex and waits for readers counts as a holder.
  void count_holds() {
    converts = false;
    count_holds_of(rwlock.writers.key);
  }

  // Two threads whose entries in the table are alike count as one reader, so this makes the caller's differ.
  void become_distinct() {
    while (!entries.insert(internal::Place::entry_for(&rwlock)).second) migrate();
  }

  void destroy() { sim::destroy(rwlock); }

  void check_idle() {
    check(!lock2_rwlock_is_held_slow(&rwlock), "left over: an idle rwlock has a reader");
    lock();
    unlock();
    sim::check_idle(rwlock.writers);
  }

  lock2_rwlock_t& rwlock = make<lock2_rwlock_t>("rwlock");
  Policy policy;
  bool converts = policy == Policy::kFair && one_in(2);
  Guarded guarded;
  std::array<int, 4> holders{};
  std::array<int, 4> waiters{};
  unsigned writes = 0;
  std::set<std::uint64_t> entries;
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

// Up to four threads each keep to one role and one form of call, and ask again the moment that they have released.
class Mix {
 public:
  // See docs/verification.md.
  static constexpr unsigned kMostPasses = 30;

  void play() {
    rwlock.become_distinct();
    const Mode mode = rwlock.any_mode();
    const Form form = choose({kWaits, kWaits, kTries, kTimes});
    const bool does_more = one_in(2);
    const Nanos section = (100 << choose(4)) * kMicrosecond;
    for (bool holds = take(mode, form); holds;) {
      const Mode held = does_more ? do_more(mode, form, section) : mode;
      sleep_for(section + choose(20'000));
      without_switching([&] {
        rwlock.release(held);
        holds = take(mode, form);
      });
    }
  }

  Rwlock rwlock;

 private:
  enum Form : std::uint8_t { kWaits, kTries, kTimes };

  struct Waiter {
    Mode mode;
    unsigned passes;
  };

  // A nested read, or an upgrade. Returns what the thread then holds.
  Mode do_more(Mode mode, Form form, Nanos section) {
    if (mode == kWrite || rwlock.policy == Policy::kPreferWriters) return mode;
    sleep_for(section);
    if (mode == kUpgradable) return take(kUpgrade, form) ? kWrite : mode;
    rwlock.hold(kRead, /*is_nested=*/true);
    rwlock.release(kRead);
    return mode;
  }

  // Returns false once the run is long enough for a starved waiter to show.
  bool take(Mode mode, Form form) {
    const auto is_hungry = [](const Waiter& waiter) { return waiter.passes >= 8; };
    if (holds_ >= 3 * kMostPasses || (holds_ >= 24 && std::ranges::none_of(waiters_, is_hungry))) return false;
    bool has_tried = false;
    if (form == kTries)
      with_spare_cpus([&] { has_tried = rwlock.acquire(mode, [&] { return rwlock.call_try(mode); }); });
    if (!has_tried) {
      const timespec deadline = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, 1000 * kSecond);
      const auto wait = [&] {
        return rwlock.call_until(mode, LOCK2_CLOCK_MONOTONIC, form == kTimes ? &deadline : nullptr) == 0;
      };
      waiters_[self()] = {mode, 0};
      waiting_.insert(self());
      check(rwlock.acquire(mode, wait), "starvation: a waiter timed out");
      waiting_.erase(self());
      waiters_[self()].passes = 0;
    }
    if (mode != kUpgrade) pass_waiters(mode);
    return true;
  }

  void pass_waiters(Mode mode) {
    // Beside an upgradable hold, a read takes nobody's turn but that holder's own upgrade.
    if (mode == kRead && rwlock.holders[kUpgradable] != 0 && rwlock.waiters[kUpgrade] == 0) return;
    ++holds_;
    for (const unsigned thread : waiting_) {
      Waiter& waiter = waiters_[thread];
      const bool is_by_policy = rwlock.policy == Policy::kPreferReaders
                                    ? mode == kRead && waiter.mode == kWrite
                                    : rwlock.policy == Policy::kPreferWriters && mode == kWrite && waiter.mode == kRead;
      if (!is_by_policy) check(++waiter.passes <= kMostPasses, "starvation: a waiter was passed too often");
    }
  }

  std::array<Waiter, kMaxThreads> waiters_{};
  std::set<unsigned> waiting_;
  unsigned holds_ = 0;
};

SCENARIO(rwlock_passes_no_waiter_too_often, kPunctualThreads) {
  Mix mix;
  spawn_some(2, 4, [&] { mix.play(); });
  finish(mix.rwlock);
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

SCENARIO(rwlock_excludes_while_readers_come_and_go, kNothing) {
  Rwlock rwlock;
  spawn_some(2, 4, [&] { repeat(5, [&] { rwlock.use(kRead); }); });
  spawn_some(1, 2, [&] { repeat(3, [&] { use_somehow(rwlock); }); });
  finish(rwlock);
}

SCENARIO(rwlocks_that_share_the_table_do_not_disturb_each_other, kNothing) {
  Rwlock outer;
  Rwlock inner;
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

// The holds of another rwlock fill the table, and then leave it while this one has holds that did not fit.
SCENARIO(rwlock_excludes_and_nests_while_the_table_is_full, kNothing) {
  RwlockFairToReaders rwlock;
  Rwlock filler(Policy::kFair);
  spawn_some(1, 3, [&] {
    const unsigned holds = internal::limits::kRowLength + internal::limits::kWindowLength - choose(2);
    for (unsigned held = 0; held < holds; ++held) filler.lock_shared();
    rwlock.lock_shared();
    for (unsigned held = 0; held < holds; ++held) filler.unlock_shared();
    repeat(2, [&] {
      rwlock.hold(kRead, /*is_nested=*/true);
      rwlock.use_and_release(kRead);
    });
    rwlock.use_and_release(kRead);
  });
  spawn_some(1, 3, [&] {
    repeat(3, [&] {
      dawdle();
      use_somehow(rwlock);
    });
  });
  finish(rwlock);
  filler.check_idle();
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

// Undoing other threads' holds leaves notes in the table, which must not cost a true reader its right to nest.
SCENARIO(rwlock_may_be_read_locked_again_while_holds_change_threads, kNothing) {
  RwlockFairToReaders rwlock;
  spawn_some(1, 2, [&] {
    rwlock.become_distinct();
    rwlock.lock_shared();
    spawn([&] {
      rwlock.become_distinct();
      rwlock.use_and_release(kRead);
    });
    if (one_in(2)) rwlock.use(kRead);
  });
  spawn_some(1, 2, [&] {
    rwlock.become_distinct();
    rwlock.lock_shared();
    repeat(3, dawdle);
    rwlock.hold(kRead, /*is_nested=*/true);
    rwlock.use_and_release(kRead);
    rwlock.use_and_release(kRead);
  });
  spawn([&] { repeat(3, [&] { rwlock.use(kWrite); }); });
  finish(rwlock);
}

// The writer waits for this reader, so it has to give way.
SCENARIO(rwlock_gives_a_reader_the_upgradable_lock_past_a_waiting_writer, kNothing) {
  Rwlock rwlock(Policy::kFair);
  rwlock.converts = false;
  spawn_some(1, 3, [&] {
    rwlock.lock_shared();
    repeat(3, dawdle);
    if (one_in(3) ? rwlock.try_hold(kUpgradable) : rwlock.hold(kUpgradable, /*is_nested=*/true)) {
      rwlock.use_and_release(kUpgradable);
    }
    rwlock.unlock_shared();
  });
  spawn_some(1, 3, [&] { repeat(2, [&] { one_in(4) ? rwlock.use(kUpgradable) : use_somehow(rwlock); }); });
  finish(rwlock);
}

// The writer has the mutex when the child loses it, at any step after it has taken it.
SCENARIO(rwlock_may_be_read_locked_across_a_fork_while_a_writer_waits, kNothing) {
  Rwlock rwlock;
  rwlock.lock_shared();
  const unsigned writer = spawn([&] { rwlock.use(kWrite); });
  await([&] { return (rwlock.rwlock.writers.key & internal::kHeld) != 0; });
  spawn_some(0, 2, [&] { rwlock.use(kWrite); });
  const unsigned steps = steps_of(writer) + choose(choose({40U, 400U}));
  await([&] { return is_parked(writer) || steps_of(writer) >= steps; });
  if (one_in(2)) repeat(4, dawdle);
  fork();
  use_in_child(rwlock);
  dawdle();
  rwlock.unlock_shared();
  finish(rwlock);
}

// A write's end admits the readers that slept through it, and they may never come.
SCENARIO(rwlock_lets_writers_past_sleeping_readers_that_stop_or_vanish, kNothing) {
  Rwlock rwlock;
  bool is_over = false;
  rwlock.lock();
  spawn_some(1, 3, [&] {
    stop_or_vanish(
        [&] {
          rwlock.lock_shared();
          rwlock.unlock_shared();
        },
        When::kAsleep, [&] { return is_over; });
  });
  unsigned running = spawn_some(1, 3, [&] {
    repeat(2, [&] { use_somehow(rwlock); });
    --running;
  });
  sleep_for(any_duration());
  rwlock.unlock();
  await_standstill();
  check(running == 0, "hang: a reader that stopped or vanished in its sleep holds others up");
  is_over = true;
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
  rwlock.become_distinct();
  rwlock.lock_shared();
  spawn_sleeper([&] { rwlock.use(kWrite); });
  repeat(3, [&] {
    spawn_sleeper([&] {
      rwlock.become_distinct();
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
  repeat(4, [&] { rwlock.lock_shared(); });
  write(&rwlock.rwlock, sizeof rwlock.rwlock);
  rwlock.rwlock = {};
  rwlock.holders = {};
  spawn_some(2, 3, [&] { repeat(3, [&] { use_somehow(rwlock); }); });
  finish(rwlock);
}

}  // namespace
}  // namespace sim
