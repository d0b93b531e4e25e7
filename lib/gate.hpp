// A gate is what the waiting algorithm knows of a lock: one way of taking it, and the line in which to wait for that.
// The mutex has one, and the rwlock has one for readers and one for writers.
#pragma once

#include <concepts>

#include "lib/wait_list.hpp"

namespace lock2::internal {

// When a head asks for the next release.
enum class Asking : std::uint8_t {
  kNever,
  kWhenDue,  // While it spins, and in its sleep once it is starving.
  kAlways,   // In any sleep too, unless it is hot. For the side that a rwlock prefers.
};

struct GateTraits {
  unsigned line = 0;
  bool shared = false;           // Others may hold the lock at the same time.
  std::uint32_t head_flags = 0;  // Raised while its head asks or sleeps.
  Asking asking = Asking::kWhenDue;
};

template <class G>
concept Gate = requires(const G gate, Rank rank) {
  { gate.list() } -> std::same_as<WaitList>;
  { gate.traits() } -> std::same_as<GateTraits>;
  // Whether try_take is worth a try. It writes nothing.
  { gate.is_open(rank) } -> std::same_as<bool>;
  // Fails only if it found the gate closed.
  { gate.try_take(rank) } -> std::same_as<bool>;
  // Unlocks.
  gate.give_back();
};

// Whether a waiter must leave `key`, which nobody holds, to somebody who asked for it.
inline bool is_reserved_for_others(const WaitList& list, std::uint32_t key, Rank rank, unsigned line) {
  return (key & kReserved) != 0 && (load<kSeqCst>(list.flags()) & asks_above(rank, line)) != 0;
}

}  // namespace lock2::internal
