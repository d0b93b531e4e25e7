// The wait group, and so the latch. Each time that the count comes to 0, a phase ends.
#include <lock2/wait_group.h>

#include "lib/phase.hpp"

void lock2_wait_group_add_slow(lock2_wait_group_t* group, std::int64_t delta) {
  using namespace lock2::internal;
  for (;;) {
    const Phase seen = Phase::of(group->phase);
    const std::int64_t before = seen.pending;
    if (delta < -before) lock2_fatal("a latch or wait group was counted down below zero");
    if (delta > LOCK2_WAIT_GROUP_MAX - before) lock2_fatal("a wait group was counted up past its maximum");
    const auto pending = static_cast<std::uint32_t>(before + delta);
    if (pending != 0) {
      if (seen.replace(group->phase, {seen.key, pending})) return;
    } else if (seen.replace(group->phase, Phase::after(seen.number(), 0))) {
      return wake_arrivals(group->phase, seen);
    }
  }
}

int lock2_wait_group_wait_slow(lock2_wait_group_t* group, const lock2_waiter_t* waiter, lock2_clock_t clock,
                               const timespec* deadline) {
  using namespace lock2::internal;
  const Phase seen = Phase::of(group->phase);
  return seen.pending == 0 ? 0 : wait_for_arrivals(group->phase, seen.number(), waiter, {clock, deadline});
}
