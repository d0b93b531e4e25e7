// Decides when to bias a rwlock to its readers. Without a bias, readers that overlap (a meeting) pay cache misses. With
// one, each write pays for a scan of the slots. So `meetings` adds up the first cost and subtracts the second, and the
// lock is biased when the balance reaches the cost of three writes. Each time in a row that this happens, about twice
// as many of the following writes restore the bias themselves.
#pragma once

#include <lock2/rwlock.h>

#include "lib/core/word.hpp"

namespace lock2::internal {

// A lock's `bias_hint`. Races may spoil it.
struct BiasHint {
  static BiasHint of(const lock2_rwlock_t& rwlock) { return std::bit_cast<BiasHint>(load<kRelaxed>(rwlock.bias_hint)); }
  void store_in(lock2_rwlock_t& rwlock) const {
    store<kRelaxed>(rwlock.bias_hint, std::bit_cast<std::uint32_t>(*this));
  }

  // Returns true if the lock is to be biased now.
  bool note_meeting(std::uint32_t writes_so_far, std::uint32_t rows, unsigned races_lost) {
    const std::uint32_t write_cost = 6 + rows / 32;
    const std::uint32_t paid = ((writes_so_far - writes) & 0xff) * write_cost;
    if (meetings != 0 && paid >= meetings) streak = streak / 2 & 0xf;
    const std::uint32_t balance = meetings - std::min<std::uint32_t>(meetings, paid) + 1 + 2 * std::min(races_lost, 8U);
    writes = writes_so_far & 0xff;
    meetings = balance & 0xfff;
    if (balance < 3 * write_cost) return false;
    meetings = 0;
    restores_left = ((1U << streak) - 1) & 0xff;
    if (streak < 6) ++streak;
    return true;
  }

  // Returns true if a write is to end by biasing the lock again.
  bool restores() {
    if (restores_left == 0) return false;
    --restores_left;
    return true;
  }

  std::uint32_t meetings : 12;
  std::uint32_t writes : 8;  // The lock's count at the last meeting.
  std::uint32_t restores_left : 8;
  std::uint32_t streak : 4;  // Biases in a row that no write has forestalled.
};

}  // namespace lock2::internal
