// The slow path of every unlock: Go's unlock2.
#pragma once

#include "lib/wait_list.hpp"

namespace lock2::internal {

// Moves the key from `held` to `released`, adding kReserved if the lock is then free and somebody asks for it, and
// wakes the sleeping heads. All its work on the lock comes before the release, and it never waits. Returns false if
// the key is no longer `held`, which only other readers can cause.
bool unlock2(const WaitList& list, std::uint32_t held, std::uint32_t released);

}  // namespace lock2::internal
