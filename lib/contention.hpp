// The book-keeping of the slow paths: a thread's heat, the counters and the profiler's hooks.
#pragma once

#include <lock2/hooks.h>

#include "lib/thread_slot.hpp"

namespace lock2::internal {

// One lock call that has to wait.
class Contention {
 public:
  explicit Contention(const void* lock);

  // How long to leave the holder alone: 0 unless this thread is hot.
  [[nodiscard]] Nanos turn() const { return heat_ < kHot ? 0 : kShortestTurn << (heat_ - kHot); }

  // The lock turned out to be idle while this thread left it alone.
  void cool() { heat_ /= 2; }

  void end(bool acquired);

 private:
  const void* lock_;
  const lock2_hooks_t* hooks_;
  std::uint64_t token_ = 0;
  unsigned heat_;
};

// Tells the hooks that an unlock wakes a waiter or has reserved the lock for one.
void report_contended_release(const void* lock);

// The thread leaves a slow path. After such an unlock, this is how one that has run a whole turn on the fast path
// learns that it is still hot. Otherwise it would take the lock straight back from the waiter whose turn it is.
void note_departure(const void* lock);

}  // namespace lock2::internal
