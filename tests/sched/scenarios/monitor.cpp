// The monitor. Behind the seam its pool has two records and a bias is soon suspended, so these reach every state.
#include <lock2/monitor.h>

#include <array>

#include "scenarios/any_lock.hpp"

namespace sim {
namespace {

struct Monitor {
  Monitor() {
    lock2_monitor_allow_bias(!one_in(4));
    if (one_in(4)) use();
  }

  void lock() {
    check(attempt([this] { return lock2_monitor_enter(&monitor) == 0; }), "an entry failed");
  }

  void unlock() { check(lock2_monitor_exit(&monitor) == 0, "the owner could not exit"); }

  // For the owner, at depth 1.
  void use_and_exit() {
    // A thin mark overflows beyond a depth of 32.
    const unsigned depth = one_in(64) ? 34 : one_in(4) ? 2 + choose(2) : 1;
    unsigned held = 1;
    for (; held < depth; ++held) {
      const int error = lock2_monitor_enter(&monitor);
      if (error == ENOMEM && held >= 32) break;
      check(error == 0, "the owner could not enter again");
    }
    guarded.use();
    for (; held != 0; --held) {
      if (one_in(4)) check(lock2_monitor_depth(&monitor) == held, "the depth is wrong");
      unlock();
    }
  }

  void use() {
    lock();
    use_and_exit();
  }

  void try_use() {
    const AnyDeadline deadline;
    const auto try_enter = [&] {
      if (one_in(3)) return lock2_monitor_try_enter(&monitor);
      return deadline.met(lock2_monitor_enter_until(&monitor, deadline.clock, &deadline.time));
    };
    if (attempt(try_enter)) return use_and_exit();
    check(!lock2_monitor_held(&monitor), "a thread holds what it failed to enter");
    check(lock2_monitor_exit(&monitor) == EPERM, "a thread left what it had not entered");
  }

  bool seize() { return lock2_monitor_try_enter(&monitor); }

  // For the owner. A wait needs a record.
  void inflate() {
    const timespec now = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, 0);
    call([&] { lock2_monitor_wait_until(&monitor, LOCK2_CLOCK_MONOTONIC, &now); });
  }

  void make_fat() {
    lock();
    inflate();
    unlock();
  }

  void check_idle() {
    check(lock2_monitor_try_enter(&monitor), "left over: an idle monitor is held");
    unlock();
    lock2_monitor_deflate_idle();
    // A thread that a fork left behind keeps its pin.
    check(lock2_counters_get().records_in_use == 0 || has_forked(),
          "left over: an idle monitor's record cannot be taken back");
  }

  void destroy() { sim::destroy(monitor); }

  // Half of all monitors need the same hold of a bias.
  static lock2_monitor_t& make_monitor() {
    static lock2_bias_t bias;
    const bool collides = one_in(2);
    for (lock2_monitor_t& monitor : make<std::array<lock2_monitor_t, 512>>("monitor")) {
      if ((lock2_bias_hold(&bias, &monitor) == bias.holds) == collides) return monitor;
    }
    fail("no address for a monitor");
  }

  lock2_monitor_t& monitor = make_monitor();
  Guarded guarded;
};

void spawn_deflater() {
  spawn([] {
    repeat(6, [] {
      dawdle();
      lock2_monitor_deflate_idle();
    });
  });
}

LOCK_SCENARIO(monitor, Monitor, excludes_and_loses_no_wakeup, kNothing)
LOCK_SCENARIO(monitor, Monitor, survives_waiters_that_give_up, kNothing)
LOCK_SCENARIO(monitor, Monitor, wakes_sleepers_that_have_no_timer, kNothing)
LOCK_SCENARIO(monitor, Monitor, serves_sleepers_in_order, kColdThreads)
LOCK_SCENARIO(monitor, Monitor, may_be_held_across_a_fork, kNothing)
LOCK_SCENARIO(monitor, Monitor, may_be_freed_by_its_next_owner, kNothing)
LOCK_SCENARIO(monitor, Monitor, cannot_be_hogged, kPunctualThreads)

// Several monitors of one bias, so that it is suspended and resumed on the way.
SCENARIO(monitor_revocation_races_with_biased_entry, kNothing) {
  std::array<Monitor, 4> monitors;
  lock2_monitor_allow_bias(true);
  const unsigned count = choose({1U, 1U, 2U, 4U});
  for (unsigned index = 0; index < count; ++index) monitors[index].use();
  spawn_some(1, 3, [&] { repeat(count + 1, [&] { use_somehow(monitors[choose(count)]); }); });
  repeat(3 * count, [&] { monitors[choose(count)].use(); });
  join_all();
  for (Monitor& monitor : monitors) monitor.check_idle();
}

// More monitors than records, so that a record moves from one to another and back.
SCENARIO(monitor_deflation_races_with_entry, kNothing) {
  std::array<Monitor, 3> monitors;
  const unsigned count = 1 + choose(3);
  spawn_some(2, 5, [&] { repeat(4, [&] { use_somehow(monitors[choose(count)]); }); });
  spawn_deflater();
  join_all();
  for (Monitor& monitor : monitors) monitor.check_idle();
}

// A thread that finds a record free locks it without a pin.
SCENARIO(monitor_deflation_races_with_unpinned_entry, kNothing) {
  std::array<Monitor, 2> monitors;
  Monitor& fat = monitors[0];
  fat.make_fat();
  fat.use();
  spawn_some(1, 3, [&] {
    repeat(2, [&] {
      lock2_monitor_deflate_idle();
      use_somehow(monitors[one_in(4) ? 1 : 0]);
    });
  });
  repeat(4, [&] { fat.use(); });
  join_all();
  for (Monitor& monitor : monitors) monitor.check_idle();
}

// While the entrant of the first monitor is stopped, its record may go to another, which only one thread uses.
SCENARIO(monitor_is_never_held_by_a_thread_that_enters_another, kNothing) {
  std::array<Monitor, 3> monitors;
  monitors[0].make_fat();
  monitors[0].use();
  bool has_moved = false;
  const auto use_others = [&] {
    lock2_monitor_deflate_idle();
    monitors[1].make_fat();
    monitors[2].make_fat();
    has_moved = true;
    for (unsigned entry = 0; entry < 4; ++entry) {
      Monitor& own = monitors[1 + entry % 2];
      check(lock2_monitor_try_enter(&own.monitor), "a monitor that no other thread uses was held");
      own.unlock();
    }
  };
  interruptible([&] { monitors[0].lock(); }, When::kSoon,
                [&] {
                  spawn(use_others);
                  await([&] { return has_moved; });
                });
  monitors[0].use_and_exit();
  join_all();
  for (Monitor& monitor : monitors) monitor.check_idle();
}

// Two threads that find the monitor free in turn make the next exit clear its record's name.
SCENARIO(monitor_may_go_thin_only_when_nobody_waits_to_enter, kNothing) {
  Monitor monitor;
  monitor.make_fat();
  spawn([&] { monitor.use(); });
  join_all();
  monitor.lock();
  spawn_some(1, 4, [&] { repeat(2, [&] { use_somehow(monitor); }); });
  sleep_for(one_in(2) ? 2 * kNap : any_duration());
  if (one_in(4)) spawn_deflater();
  monitor.use_and_exit();
  repeat(2, [&] { monitor.use(); });
  finish(monitor);
}

SCENARIO(monitors_nest_while_records_move, kNothing) {
  std::array<Monitor, 3> monitors;
  spawn_some(2, 4, [&] {
    repeat(3, [&] {
      const unsigned outer = choose(2);
      monitors[outer].lock();
      use_somehow(monitors[outer + 1]);
      monitors[outer].use_and_exit();
    });
  });
  spawn_deflater();
  join_all();
  for (Monitor& monitor : monitors) monitor.check_idle();
}

// The old monitor's record and holds still name the address.
SCENARIO(monitor_may_be_replaced_by_a_fresh_one_at_its_address, kNothing) {
  Monitor monitor;
  spawn_deflater();
  for (int life = 0; life < 2; ++life) {
    be_last_owner(monitor, 3);
    write(&monitor.monitor, sizeof monitor.monitor);
    monitor.monitor = {};
  }
  monitor.use();
  finish(monitor);
}

SCENARIO(monitor_wait_loses_no_notification_and_restores_the_depth, kNothing) {
  Monitor monitor;
  unsigned tokens = 0;
  const auto wait = [&] {
    const AnyDeadline deadline;
    return deadline.met(
        lock2_monitor_wait_until(&monitor.monitor, deadline.clock, one_in(3) ? &deadline.time : nullptr));
  };
  const unsigned takers = spawn_some(1, 3, [&] {
    const unsigned depth = 1 + choose(2);
    for (unsigned held = 0; held < depth; ++held) monitor.lock();
    while (tokens == 0) attempt(wait);
    --tokens;
    check(lock2_monitor_depth(&monitor.monitor) == depth, "the depth is wrong after a wait");
    monitor.guarded.use();
    for (unsigned held = 0; held < depth; ++held) monitor.unlock();
  });
  for (unsigned left = takers; left != 0; --left) {
    spawn([&] {
      monitor.lock();
      ++tokens;
      check((one_in(4) ? lock2_monitor_notify_all : lock2_monitor_notify)(&monitor.monitor) == 0, "a notify failed");
      monitor.use_and_exit();
    });
  }
  spawn_deflater();
  finish(monitor);
}

// With no memory, the monitor cannot inflate and its contenders can only look again.
SCENARIO(monitor_excludes_when_no_record_can_be_mapped, kNothing) {
  Monitor monitor;
  exhaust_memory();
  spawn_some(1, 3, [&] { repeat(2, [&] { use_somehow(monitor); }); });
  monitor.use();
  finish(monitor);
}

}  // namespace
}  // namespace sim
