// Every bit of a lock's two words. They are separate so that unlock can load one and plainly store the other; the
// shipped code never accesses them at another size, which would stall the CPU.
//
// key: who holds the lock. While kLocked is set, only the unlock writes it.
//
//   kLocked    Held by one thread.
//   kReserved  Free, but released while somebody was asking. It fails the fast paths, and the slow paths defer to
//              the asks that outrank them. With no ask standing it means free. Try-lock ignores it.
//   kBiased    Rwlock: readers may be holding it through the slot table.
//   kOverlaps  Rwlock: how often readers met each other since the last write.
//   kReader    Rwlock: the count of the other readers, in the top 24 bits.
//
// flags: who waits. A lock has one line of waiters; a rwlock that prefers one side has a second, for its readers.
//
//   wake(line)     The head of the line may be asleep: the next unlock must post it. Wrongly set, it costs a post.
//                  An unlock can miss it, if it is raised between that unlock's load and its store; the head's own
//                  timer covers that, and nothing else.
//   want(line)     The head asks for the next release. Only the head clears it, or one who overtakes a stopped head.
//   kSpinnerWants  The spinner asks for the next release. Anybody may clear it, as the spinner sets it again.
//   kSpinner       One newcomer is spinning. Wrongly set, it sends newcomers to the line; wrongly clear, it allows
//                  one spinner more.
//   kGuard         Somebody is reading or editing the lines. Joining one needs no guard.
//   kCalled        The head has been posted and has not run yet. It may be waiting for its waker's CPU, so that thread
//                  keeps an eye on the time. A hint, safely wrong either way.
//   kResetting     wake(0) with kCalled, which never meet otherwise: somebody is emptying the lines after a fork.
//   kWriterWaits   Rwlock: the head is a writer, so no more readers may join those inside.
//   kHurry         Mutex, in the same bit: a cold waiter is in line, so hot ones keep their turns short. A hint.
//   kRevoker       Rwlock: somebody is scanning the slot table, so readers must keep out of it.
//   the top 22     The fork epoch in which the other flags and the lines were written. In another, they mean nothing.
#pragma once

#include <lock2/cond.h>
#include <lock2/rwlock.h>

#include <bit>

#include "lib/atomic.hpp"
#include "platform/platform.hpp"

namespace lock2::internal {

inline constexpr std::uint32_t kFree = LOCK2_KEY_FREE;
inline constexpr std::uint32_t kLocked = LOCK2_KEY_LOCKED;
inline constexpr std::uint32_t kReserved = 0x02;
inline constexpr std::uint32_t kBiased = LOCK2_KEY_BIASED;
inline constexpr std::uint32_t kOverlaps = LOCK2_KEY_OVERLAPS;
inline constexpr std::uint32_t kReader = LOCK2_KEY_READER;

constexpr std::uint32_t wake(unsigned line) { return 0x01U << line; }
constexpr std::uint32_t want(unsigned line) { return 0x04U << line; }
inline constexpr std::uint32_t kSpinnerWants = 0x10;
inline constexpr std::uint32_t kGuard = LOCK2_FLAG_GUARD;
inline constexpr std::uint32_t kSpinner = 0x40;
inline constexpr std::uint32_t kCalled = 0x80;
inline constexpr std::uint32_t kResetting = wake(0) | kCalled;
inline constexpr std::uint32_t kWriterWaits = 0x100;
inline constexpr std::uint32_t kHurry = kWriterWaits;
inline constexpr std::uint32_t kRevoker = 0x200;
inline constexpr unsigned kEpochShift = 10;

inline constexpr std::uint32_t kAnyWake = wake(0) | wake(1);
inline constexpr std::uint32_t kAnyAsk = want(0) | want(1) | kSpinnerWants;
static_assert((kAnyWake | kAnyAsk | kCalled) == LOCK2_FLAGS_FOR_UNLOCK);
static_assert(platform::kMaxEpoch == ~0U >> kEpochShift);

// Whether `flags` describe this process's waiters.
inline bool is_current(std::uint32_t flags) {
  return flags >> kEpochShift == platform::fork_epoch() && (flags & kResetting) != kResetting;
}

// A waiter's standing when it finds the key reserved.
enum class Rank : std::uint8_t { kNewcomer, kAskingSpinner, kHead, kAboveAll };

// The asks that a waiter must leave a reserved key to.
constexpr std::uint32_t asks_above(Rank rank, unsigned line) {
  switch (rank) {
    case Rank::kNewcomer:
      return kAnyAsk;
    case Rank::kAskingSpinner:
      return want(0) | want(1);
    case Rank::kHead:
      return line == 0 ? want(1) : 0;
    case Rank::kAboveAll:
      break;
  }
  return 0;
}

// The test build that proves the timers cover nothing else: its unlock cannot miss a flag, and it has no timers.
#ifdef LOCK2_TEST_STRICT_UNLOCK
inline constexpr bool kStrictUnlock = true;
#else
inline constexpr bool kStrictUnlock = false;
#endif

// The step that lets the next owner in. Returns false if the words are no longer as `seen`.
inline bool commit_release(lock2_word_t& word, lock2_word_t seen, std::uint32_t next_key) {
  if constexpr (kStrictUnlock) {
    return lock2_atomic_cas_u64_explicit(reinterpret_cast<std::uint64_t*>(&word), std::bit_cast<std::uint64_t>(seen),
                                         std::bit_cast<std::uint64_t>(lock2_word_t{next_key, seen.flags}), kRelease);
  }
  if (seen.key != kLocked) return cas<kRelease>(word.key, seen.key, next_key);
  store<kRelease>(word.key, next_key);
  return true;
}

}  // namespace lock2::internal
