#include <lock2/counters.h>

#include <algorithm>

#include "lib/thread_slot.hpp"

namespace lock2::internal {
namespace {

struct alignas(64) OtherCounters {
  Counters<OtherCounter> counters{};
};

constinit std::array<OtherCounters, std::size_t{1} << kThreadSlotBits> other_counters;

template <class Slots, class Name>
std::uint64_t total_in(const Slots& slots, Name counter) {
  std::uint64_t sum = 0;
  for (const auto& slot : slots)
    sum += slot.counters[static_cast<std::size_t>(counter)].load(std::memory_order_relaxed);
  return sum;
}

std::uint64_t total(Counter counter) { return total_in(thread_slots, counter); }
std::uint64_t total(OtherCounter counter) { return total_in(other_counters, counter); }

}  // namespace

void count(OtherCounter counter) {
  auto& own = other_counters[spread<kThreadSlotBits>(lock2_thread_self())].counters;
  own[static_cast<std::size_t>(counter)].fetch_add(1, std::memory_order_relaxed);
}

}  // namespace lock2::internal

lock2_counters_t lock2_counters_get() {
  using namespace lock2::internal;
  const std::uint64_t deflations = total(OtherCounter::kDeflations);
  const std::uint64_t inflations = total(OtherCounter::kInflations);
  return {
      .contended_attempts = total(Counter::kContendedAttempts),
      .parks = total(Counter::kParks),
      .futile_wakeups = total(Counter::kFutileWakeups),
      .successful_spins = total(Counter::kSuccessfulSpins),
      .failed_spins = total(Counter::kFailedSpins),
      .rescues = total(Counter::kRescues),
      .notifications = total(OtherCounter::kNotifications),
      .empty_notifications = total(OtherCounter::kEmptyNotifications),
      .inflations = inflations,
      .deflations = deflations,
      .revocations = total(OtherCounter::kRevocations),
      .records_in_use = inflations - std::min(inflations, deflations),
  };
}
