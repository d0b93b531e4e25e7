// Waiting for an event that ends every wait at once. Latches, barriers, wait groups and conditional sections are made
// of it.
//
// A waiter only raises a flag, so it may stop or vanish anywhere. Whoever ends a phase does so in one step, and then
// uses only the address.
#pragma once

#include <lock2/detail/phase.h>

#include <bit>

#include "lib/atomic.hpp"
#include "lib/deadline.hpp"
#include "lib/policy/tuning.hpp"

namespace lock2::internal {

// A value of a lock2_phase_t.
struct Phase {
  static std::uint64_t& bits_of(lock2_phase_t& phase) { return reinterpret_cast<std::uint64_t&>(phase); }
  static Phase of(lock2_phase_t& phase) { return std::bit_cast<Phase>(load<kSeqCst>(bits_of(phase))); }

  bool replace(lock2_phase_t& phase, Phase next) const { return cas<kSeqCst>(bits_of(phase), bits(), next.bits()); }

  // Returns the old value.
  Phase swap_into(lock2_phase_t& phase) const {
    return std::bit_cast<Phase>(lock2_atomic_swap_u64(&bits_of(phase), bits()));
  }

  // The start of the phase after the one with `number`.
  static Phase after(std::uint32_t number, std::uint32_t pending) { return {(number + 1) << 1, pending}; }

  [[nodiscard]] std::uint64_t bits() const { return std::bit_cast<std::uint64_t>(*this); }
  [[nodiscard]] std::uint32_t number() const { return key >> 1; }
  [[nodiscard]] bool has_sleepers() const { return (key & 1) != 0; }

  std::uint32_t key;      // Sleepers sleep on it. The number of the phase, above a flag that the first of them raises.
  std::uint32_t pending;  // How many arrivals the phase still needs.
};

// These two return true once the phase with `number` is over. The second returns false at `timeout`, or sooner if that
// is relative.
bool spin_out_phase(lock2_phase_t& phase, std::uint32_t number);
bool sleep_out_phase(lock2_phase_t& phase, std::uint32_t number, const lock2_waiter_t* waiter,
                     platform::Timeout timeout);

// The wait of a latch, barrier or wait group, with its profiler events. Returns 0, ETIMEDOUT or EINVAL.
int wait_for_arrivals(lock2_phase_t& phase, std::uint32_t number, const lock2_waiter_t* waiter,
                      const Deadline& deadline);

// For the thread that has ended a phase, which was `last` then.
void wake_arrivals(const lock2_phase_t& phase, Phase last);

}  // namespace lock2::internal
