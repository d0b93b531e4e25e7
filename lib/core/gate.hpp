// A gate is what the wait loop knows of a lock: one way of taking it. The mutex has one, and the rwlock has several.
#pragma once

#include <concepts>

#include "lib/core/word.hpp"

namespace lock2::internal {

// A waiter's right to a lock that nobody holds.
enum class Rank : std::uint8_t {
  kNewcomer,
  kAsker,  // It has asked for a release, or has seen a reserved lock lie idle.
  kWoken,
  kFirst,  // It was the first sleeper.
  kAny,    // It cannot wait, or has slept through the grace.
};

enum class Access : std::uint8_t {
  kOpen,
  kHeld,      // A release will come.
  kWithheld,  // Nobody holds it, but it is kept for a waiter that may never come.
};

// For a lock that nobody holds.
inline Access access_by_rank(State seen, Rank rank) {
  const Rank needed = seen.holder() == kForFlags    ? Rank::kFirst
                      : seen.holder() == kHandedOff ? Rank::kWoken
                      : seen.holder() == kReserved  ? Rank::kAsker
                                                    : Rank::kNewcomer;
  return rank >= needed ? Access::kOpen : Access::kWithheld;
}

template <class G>
concept Gate = requires(G gate, State seen, Rank rank) {
  // Its waiters are all woken together, so they take no tickets.
  { G::kWakesAll } -> std::convertible_to<bool>;
  // One of them may sleep on the flags, ahead of the others. Every release then has to wake the flags.
  { G::kHasFirstSleeper } -> std::convertible_to<bool>;
  { gate.word() } -> std::same_as<Word&>;
  // The state, after anything that a waiter must do to learn it. If a last look finds it held, a release is certain.
  { gate.look(/*is_last=*/true) } -> std::same_as<State>;
  { gate.access(seen, rank) } -> std::same_as<Access>;
  // One CAS, from an open state.
  { gate.take(seen) } -> std::same_as<bool>;
  // The flags that a waiter raises once its turn has come, and the step that undoes them if it gives up.
  { gate.demand(seen) } -> std::same_as<std::uint32_t>;
  gate.give_up();
};

// Fails only if it finds the gate closed.
template <Gate G>
bool try_take(G& gate, Rank rank) {
  for (;;) {
    const State seen = gate.look(/*is_last=*/true);
    if (gate.access(seen, rank) != Access::kOpen) return false;
    if (gate.take(seen)) return true;
  }
}

}  // namespace lock2::internal
