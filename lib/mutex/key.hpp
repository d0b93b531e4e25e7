// A mutex's key. Threads sleep on it. The first two bits are Go's three states, and they are the protocol:
//
//   kHeld      A thread holds the mutex.
//   kSleeping  A waiter may be asleep. An unlock clears it and wakes one. That one then "carries" the flag: on behalf
//              of the others it raises it again, when it takes the mutex or goes back to sleep. So there is no count
//              that a fork or a jump could leave stale, and unlocks are fast while the woken waiter is on its way.
//
// One more bit is protocol, but only for a mutex that has conditions:
//
//   kCrowd     A broadcast may have moved waiters to the mutex's second queue, `crowd_of`. An unlock clears it and
//              wakes one of them, which carries it until it takes the mutex. In the first queue, they would all be
//              ahead of any thread that came to lock the mutex.
//
// The next four are hints. Each is safe when it is stale, set or clear. Two of them hold a claim on the next
// release, which reserves the mutex. A thread may then take it only if it has a right to that level or a higher one.
//
//   kAsked     For a spinner. Other spinners get the right if the mutex stays reserved for kMoment.
//   kHandOff   For a waiter that has slept. Others get the right to this and to kUrgent by sleeping for kGrace.
//   kUrgent    For a cold thread that has slept behind hot ones.
//
//   kStarving  A sleeper has been woken in vain too often. Every release is handed off until it has the mutex. It goes
//              up only together with kSleeping, and only an unlock clears kSleeping and leaves it up.
//   kOffered   A caller of `run` may have a section for the holder: see combine.cpp.
//
// The mutex leaves the other bits as they are. LOCK2_KEY_USED is the annotations'. The top 24 are for whoever builds on
// the mutex: `await`, the rwlock or a monitor. If any of them is set, the inline calls take the slow path.
#pragma once

#include <lock2/detail/key.h>

#include "lib/atomic.hpp"

namespace lock2::internal {

inline constexpr std::uint32_t kHeld = LOCK2_KEY_HELD;
inline constexpr std::uint32_t kSleeping = 0x02;
inline constexpr std::uint32_t kAsked = 0x04;
inline constexpr std::uint32_t kHandOff = 0x08;
inline constexpr std::uint32_t kUrgent = 0x0c;
inline constexpr std::uint32_t kStarving = 0x10;
inline constexpr std::uint32_t kCrowd = 0x20;
inline constexpr std::uint32_t kOffered = 0x40;

inline constexpr std::uint32_t kReservations = kUrgent;  // The two bits, and the right to any of them.

struct Key {
  static constexpr unsigned kUpperShift = 8;

  static Key in(const std::uint32_t& word) { return {load<kSeqCst>(word)}; }

  // Returns false if the word no longer holds this value.
  bool replace(std::uint32_t& word, Key next) const { return cas<kSeqCst>(word, bits, next.bits); }

  // Replaces the value with `change` of it, and returns the old one.
  template <class Change>
  static Key update(std::uint32_t& word, Change change) {
    for (;;) {
      const Key seen = in(word);
      const Key next = change(seen);
      if (next == seen || seen.replace(word, next)) return seen;
    }
  }

  [[nodiscard]] bool has(std::uint32_t any) const { return (bits & any) != 0; }
  [[nodiscard]] Key with(std::uint32_t raised) const { return {bits | raised}; }
  [[nodiscard]] Key without(std::uint32_t lowered) const { return {bits & ~lowered}; }

  [[nodiscard]] std::uint32_t upper() const { return bits >> kUpperShift; }
  [[nodiscard]] Key with_upper(std::uint32_t upper) const { return {(bits & 0xff) | upper << kUpperShift}; }

  [[nodiscard]] std::uint32_t claim() const { return bits & kReservations; }
  [[nodiscard]] Key with_claim(std::uint32_t level) const { return without(kReservations).with(level); }
  [[nodiscard]] bool is_open_to(std::uint32_t right) const { return !has(kHeld) && claim() <= right; }
  [[nodiscard]] bool awaits_starving() const { return !has(kHeld) && has(kStarving); }

  // One try at taking a mutex that is open. `carried` are the flags that the taker raises.
  bool take(std::uint32_t& word, std::uint32_t carried = 0) const {
    return replace(word, without(kReservations).with(kHeld | carried));
  }

  bool operator==(const Key&) const = default;

  std::uint32_t bits;
};

// Only an address: nobody compares the word there.
inline const std::uint32_t* crowd_of(const std::uint32_t* key) { return key + 1; }

// Fails only if it finds the mutex closed to `right`.
inline bool try_take(std::uint32_t& word, std::uint32_t right, std::uint32_t carried = 0) {
  for (Key seen{}; (seen = Key::in(word)).is_open_to(right);) {
    if (seen.take(word, carried)) return true;
  }
  return false;
}

}  // namespace lock2::internal
