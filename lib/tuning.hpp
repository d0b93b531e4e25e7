// Every duration that shapes waiting. None of them decides correctness.
#pragma once

#include "platform/platform.hpp"

namespace lock2::internal {

using platform::kMicrosecond;
using platform::kMillisecond;
using platform::kSecond;
using platform::Nanos;

// The default spin: about what sleeping and being woken would cost instead.
inline constexpr Nanos kDefaultSpin = 20 * kMicrosecond;

// Any number of newcomers may poll for this long: a short section plus a cache miss.
inline constexpr Nanos kBriefPoll = 300;

// A spinner that has not caught the lock free by now is behind a thread that relocks at once, and asks for it.
inline constexpr Nanos kColdPatience = 1 * kMicrosecond;

// A thread that is back in the slow path within kHotReturn, or sooner than it takes to trade the lock's cache line,
// does so little between sections that two such threads are faster taking turns. Each such return warms it by one,
// and an absence of kColdReturn halves its heat. From kHot up it lets the holder run a turn, which doubles with each
// of the first few degrees.
inline constexpr Nanos kSlowestTrade = 500;
inline constexpr Nanos kHotReturn = 150;
inline constexpr Nanos kColdReturn = 2 * kMicrosecond;
inline constexpr unsigned kHot = 3;
inline constexpr unsigned kHottest = 10;
inline constexpr unsigned kTurnDoublings = 4;
inline constexpr Nanos kShortestTurn = 2 * kMicrosecond;

// Cache misses hide how little a contending thread does, so one in this many returns that are neither hot nor cold
// tries a turn. The holder then runs without misses, and is hot at once if it comes straight back from being displaced.
inline constexpr unsigned kTurnProbe = 64;

// While a head wakes up, its waker counts its own unlocks. One in every kHotPeriod proves it hot at once.
inline constexpr Nanos kHotPeriod = 60;

// A hot head waits out a turn in this many parts, and between them looks whether the holder has gone away, which is so
// if the key stands still for kIdleProof. Every look costs the holder a cache miss or two.
inline constexpr unsigned kLooks = 4;

// A change of turn idles the lock for up to 40 µs if it takes a wake-up, so a head that has had to sleep waits this
// long. Near kLongestTurn, it gives threads equal shares wherever their successors wake.
inline constexpr Nanos kTurnAfterSleep = 400 * kMicrosecond;
inline constexpr Nanos kIdleProof = 700;

// A head that is woken onto its waker's CPU does not run until that thread's time slice ends, and the whole line waits
// with it. So a waker that has had the lock to itself for this long joins the line. If the head has still not run
// after kYieldNap, it was waiting for something else, and the waker carries on.
inline constexpr Nanos kLongestTurn = 500 * kMicrosecond;
inline constexpr Nanos kHurriedTurn = 30 * kMicrosecond;
inline constexpr Nanos kYieldNap = 200 * kMicrosecond;

// A thread whose spins have run out kSpinMisses times in a row spins only briefly, except one time in kSpinProbe.
inline constexpr unsigned kSpinMisses = 3;
inline constexpr unsigned kSpinProbe = 16;

// At most this many readers, or waiters from one broadcast, are woken along with the head.
inline constexpr unsigned kBatch = 8;

// A hand-off to a sleeper idles the lock for a whole wake-up, so only a head that has waited this long gets one.
inline constexpr Nanos kStarving = 1 * kMillisecond;

// Sleepers look again on a timer that doubles. The head's covers an unlock that missed its flag, and is no shorter
// than a scheduler tick, so that the kernel need not reprogram its clock. The others' gets them past a stopped head.
inline constexpr Nanos kHeadNap = 4 * kMillisecond;
inline constexpr Nanos kFollowerNap = 32 * kMillisecond;
inline constexpr Nanos kLongestNap = 1 * kSecond;

// A head that has not run for this long after it was due counts as stopped.
inline constexpr Nanos kStopped = 20 * kMillisecond;

// Another thread's few steps, such as those under the guard, take less than this unless it has lost its CPU.
inline constexpr Nanos kFewSteps = 2 * kMicrosecond;
inline constexpr Nanos kFirstRetryNap = 10 * kMicrosecond;
inline constexpr Nanos kLongestRetryNap = 10 * kMillisecond;

// The longest that a condition's first waiter spins for a signal. With more threads than CPUs, the signaller may be
// waiting for this one: at 20 µs a bounded queue took half as long again.
inline constexpr Nanos kCondSpin = 5 * kMicrosecond;

// A probe spins this many times as long, since the signaller may have to wake up first.
inline constexpr Nanos kCondProbeFactor = 8;

}  // namespace lock2::internal
