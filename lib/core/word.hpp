// Every bit of a lock. It holds no address, and all of it is zero at first.
//
// key and flags are the State. Slow paths change them together with one CAS. Only the State decides exclusion.
//
//   key, low byte: who holds the lock. The exclusive fast paths write this byte alone.
//     kFree
//     kLocked      One thread.
//     kReserved    Nobody, but it was released for a spinner that asked. Others take it if it stays so for 2 µs.
//     kHandedOff   Nobody, but it was released for a woken sleeper. Others take it after one short sleep.
//     kForFlags    The same, for those that slept on the flags.
//     kShared      Readers. lib/rwlock/rwlock.hpp has the bits above this one.
//   key, the rest: a count of wake-ups. Threads sleep on the whole key, so one that is about to sleep when a wake-up or
//     a release comes finds the key changed, and does not sleep.
//
//   flags, low 7 bits: any of them sends an unlock to its slow path. Each is safe when wrongly set.
//     kSleeping         Somebody sleeps on the key. Only a thread that then wakes them all clears it.
//     kDeep             One of them has no timer. Cleared with kSleeping.
//     kAsked            A spinner asks for the next release.
//     kContended        Unlocks must take the slow path, which counts them in `pace`.
//     kReadersSleeping  Somebody sleeps on the flags: readers, and the first sleeper. They are woken together.
//     kReadersDeep      One of them has moved to the key, to sleep with no timer.
//     kWriterWaits      A rwlock lets no new reader in.
//   flags, bit 7: LOCK2_FLAG_USED, which is the checker's.
//   flags, top 24 bits: how many readers hold the lock. A mutex's awaiters and a semaphore's permits use these bits and
//     kWriterWaits instead: see lib/await.hpp and lib/semaphore.hpp.
//
// waiters: how many wait, and how. Too low a count costs a needless wake-up. Too high a count, left by a waiter that
// stopped or vanished, delays a sleeper until its nap ends or until a later unlock.
//
// pace: how many releases there were, and when a sleeper last had its turn. It affects only timing and who goes next.
#pragma once

#include <lock2/detail/word.h>

#include <algorithm>
#include <bit>

#include "lib/atomic.hpp"
#include "platform/platform.hpp"

namespace lock2::internal {

using Word = lock2_word_t;

inline constexpr std::uint32_t kFree = LOCK2_KEY_FREE;
inline constexpr std::uint32_t kLocked = LOCK2_KEY_LOCKED;
inline constexpr std::uint32_t kReserved = 0x02;
inline constexpr std::uint32_t kHandedOff = 0x04;
inline constexpr std::uint32_t kForFlags = 0x06;
inline constexpr std::uint32_t kShared = 0x08;

inline constexpr std::uint32_t kSleeping = 0x01;
inline constexpr std::uint32_t kDeep = 0x02;
inline constexpr std::uint32_t kAsked = 0x04;
inline constexpr std::uint32_t kContended = 0x08;
inline constexpr std::uint32_t kReadersSleeping = 0x10;
inline constexpr std::uint32_t kReadersDeep = 0x20;
inline constexpr std::uint32_t kWriterWaits = 0x40;

struct State {
  static State of(const Word& word) {
    return std::bit_cast<State>(load<kSeqCst>(reinterpret_cast<const std::uint64_t&>(word)));
  }

  // Returns false if the lock is no longer in this state.
  bool replace(Word& word, State next) const {
    return cas<kSeqCst>(reinterpret_cast<std::uint64_t&>(word), std::bit_cast<std::uint64_t>(*this),
                        std::bit_cast<std::uint64_t>(next));
  }

  // Replaces the state with `change` of it, and returns the old one.
  template <class Change>
  static State update(Word& word, Change change) {
    for (;;) {
      const State seen = of(word);
      const State next = change(seen);
      if (next == seen || seen.replace(word, next)) return seen;
    }
  }

  [[nodiscard]] std::uint32_t holder() const { return key & 0xff; }
  [[nodiscard]] bool is_held() const { return (key & (kLocked | kShared)) != 0; }
  [[nodiscard]] bool is_kept() const { return (key & (kReserved | kHandedOff)) != 0; }
  [[nodiscard]] std::uint32_t wakeups() const { return key >> 8; }
  [[nodiscard]] std::uint32_t readers() const { return flags >> 8; }
  [[nodiscard]] bool has(std::uint32_t any_flag) const { return (flags & any_flag) != 0; }

  [[nodiscard]] State held_by(std::uint32_t holder) const { return {(key & ~0xffU) | holder, flags}; }
  [[nodiscard]] State after_wakeup() const { return {key + 0x100, flags}; }
  [[nodiscard]] State with_readers(std::uint32_t count) const { return {key, (flags & 0xff) | count << 8}; }
  [[nodiscard]] State with(std::uint32_t raised) const { return {key, flags | raised}; }
  [[nodiscard]] State without(std::uint32_t lowered) const { return {key, flags & ~lowered}; }

  bool operator==(const State&) const = default;

  std::uint32_t key;
  std::uint32_t flags;
};

// A value of a 32-bit word that is made of bit-fields.
template <class Fields>
Fields fields_in(const std::uint32_t& word) {
  return std::bit_cast<Fields>(load<kSeqCst>(word));
}

// Lets `edit` change the fields in one step, and returns them as they then are.
template <class Fields, class Edit>
Fields edit_fields(std::uint32_t& word, Edit edit) {
  Fields fields{};
  update<kSeqCst>(word, [&](std::uint32_t seen) {
    fields = std::bit_cast<Fields>(seen);
    edit(fields);
    return std::bit_cast<std::uint32_t>(fields);
  });
  return fields;
}

// Spinners stand in a queue of tickets, so that only the first polls the lock closely.
struct Waiters {
  static constexpr unsigned kTickets = 32;
  static constexpr unsigned kMostWaking = 7;

  static Waiters of(const Word& word) { return fields_in<Waiters>(word.waiters); }

  [[nodiscard]] unsigned spinners() const { return (next_ticket - serving) % kTickets; }
  [[nodiscard]] bool has_writer() const { return sleepers + spinners() != 0; }
  [[nodiscard]] unsigned awake() const { return spinners() + waking; }

  // How many spinners are ahead. A ticket that was passed over has none.
  [[nodiscard]] unsigned place_of(unsigned ticket) const { return holds(ticket) ? (ticket - serving) % kTickets : 0; }

  unsigned take_ticket() { return next_ticket++; }

  // It passes over the tickets ahead too, which is how the queue is rid of spinners that have stopped.
  void return_ticket(unsigned ticket) {
    if (holds(ticket)) serving = (ticket + 1) % kTickets;
  }

  // The counts stop at both ends of their ranges.
  void add_sleeper(bool naps) {
    if (sleepers != 0xfff) ++sleepers;
    if (naps && nappers != 7) ++nappers;
  }

  void remove_sleeper(bool napped, unsigned its_generation) {
    if (waking != 0) --waking;
    if (its_generation != generation) return;
    if (sleepers != 0) --sleepers;
    if (napped && nappers != 0) --nappers;
  }

  void add_waking(unsigned count) { waking = std::min({waking + count, +sleepers + 0U, kMostWaking}) & kMostWaking; }

  void forget_sleepers() {
    sleepers = nappers = waking = first_sleeps = 0;
    ++generation;
  }

  void forget_awake() {
    waking = 0;
    serving = next_ticket;
  }

  std::uint32_t serving : 5;
  std::uint32_t next_ticket : 5;
  std::uint32_t sleepers : 12;     // Until they run again.
  std::uint32_t nappers : 3;       // The sleepers that have a timer.
  std::uint32_t waking : 3;        // The sleepers that have been woken.
  std::uint32_t first_sleeps : 1;  // One of the nappers sleeps on the flags.
  std::uint32_t generation : 3;    // Rises when the four above are reset, so that older sleepers do not lower them.

 private:
  [[nodiscard]] bool holds(unsigned ticket) const { return (ticket - serving) % kTickets < spinners(); }
};

struct Pace {
  static constexpr std::uint32_t kReleases = 1U << 20;

  static Pace of(const Word& word) { return std::bit_cast<Pace>(load<kRelaxed>(word.pace)); }
  void store_in(Word& word) const { store<kRelaxed>(word.pace, std::bit_cast<std::uint32_t>(*this)); }

  // Time is in ticks of 16 µs, and wraps around.
  void start_turn(platform::Nanos now) { turn_began = static_cast<std::uint32_t>(now >> 14) & 0xfff; }
  [[nodiscard]] platform::Nanos turn_length(platform::Nanos now) const {
    return (((now >> 14) - turn_began) & 0xfff) << 14;
  }

  std::uint32_t releases : 20;
  std::uint32_t turn_began : 12;
};

inline void start_turn(Word& word, platform::Nanos now) {
  edit_fields<Pace>(word.pace, [now](Pace& pace) { pace.start_turn(now); });
}

}  // namespace lock2::internal
