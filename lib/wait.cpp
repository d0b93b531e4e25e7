// Waiting on an address: the parking layer, behind a spin.
#include <lock2/wait.h>

#include <cerrno>

#include "lib/park/park.hpp"
#include "lib/policy/spin.hpp"

int lock2_wait_slow(const std::uint32_t* word, std::uint32_t old, const lock2_waiter_t* waiter, lock2_clock_t clock,
                    const timespec* deadline) {
  using namespace lock2::internal;
  const Deadline until(clock, deadline);
  if (!until.is_valid()) return EINVAL;
  if (until.has_passed()) return ETIMEDOUT;
  if (waiter != nullptr || !spin_for_event([=] { return load<kRelaxed>(*word) != old; })) {
    Parking(waiter).park(*word, old, until.timeout());
  }
  return 0;
}

void lock2_wake_slow(const std::uint32_t* word, bool all) {
  using namespace lock2::internal;
  fence_and_unpark(word, all ? kAll : 1);
}
