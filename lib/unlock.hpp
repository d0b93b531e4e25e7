// The slow path of every unlock: Go's unlock2.
#pragma once

#include "lib/contention.hpp"
#include "lib/wait_list.hpp"

namespace lock2::internal {

bool serve_and_release(const WaitList& list, std::uint32_t held, std::uint32_t released);

// Moves the key from `held` to `released`, adding kReserved if the lock is then free and somebody asks for it, and
// wakes the sleeping heads. All its work on the lock comes before the release, and it never waits. Returns false if
// the key is no longer `held`, which only other readers can cause.
inline bool unlock2(const WaitList& list, std::uint32_t held, std::uint32_t released) {
  const std::uint32_t flags = load<kRelaxed>(list.flags());
  if ((flags & LOCK2_FLAGS_FOR_UNLOCK) == kCalled && (released & kBiased) == 0) {
    const bool yields = ends_turn(&list.word(), (flags & list.hurry_flag()) != 0);
    // Reserved with no ask standing is free, but sends this thread's next lock call to the slow path.
    if (commit_release(list.word(), {held, flags}, released | (yields ? kReserved : 0))) return true;
  }
  return serve_and_release(list, held, released);
}

}  // namespace lock2::internal
