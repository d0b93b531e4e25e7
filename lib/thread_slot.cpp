#include "lib/thread_slot.hpp"

#include <lock2/counters.h>

#include <algorithm>

namespace lock2::internal {

constinit std::array<ThreadSlot, std::size_t{1} << kThreadSlotBits> thread_slots;

namespace {

std::uint64_t total(Counter counter) {
  std::uint64_t sum = 0;
  for (const ThreadSlot& slot : thread_slots) {
    sum += slot.counters[static_cast<std::size_t>(counter)].load(std::memory_order_relaxed);
  }
  return sum;
}

}  // namespace
}  // namespace lock2::internal

lock2_counters_t lock2_counters_get() {
  using lock2::internal::Counter;
  using lock2::internal::total;
  const std::uint64_t deflations = total(Counter::kDeflations);
  const std::uint64_t inflations = total(Counter::kInflations);
  return {
      .contended_attempts = total(Counter::kContendedAttempts),
      .parks = total(Counter::kParks),
      .futile_wakeups = total(Counter::kFutileWakeups),
      .successful_spins = total(Counter::kSuccessfulSpins),
      .failed_spins = total(Counter::kFailedSpins),
      .rescues = total(Counter::kRescues),
      .notifications = total(Counter::kNotifications),
      .empty_notifications = total(Counter::kEmptyNotifications),
      .inflations = inflations,
      .deflations = deflations,
      .revocations = total(Counter::kRevocations),
      .records_in_use = inflations - std::min(inflations, deflations),
  };
}
