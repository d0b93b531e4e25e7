// A last word for a thread that is jumped out of a wait, on a libc that allows one.
#pragma once

#include <climits>

#if defined(__GLIBC__) && !defined(LOCK2_ATOMIC_SEAM) && !defined(LOCK2_CUSTOM_PLATFORM)
#include "platform/posix/abandon_hook.hpp"
#else
namespace lock2::platform {

template <class Body, class CleanUp>
auto unless_abandoned(Body body, CleanUp /*clean_up*/) {
  return body();
}

}  // namespace lock2::platform
#endif
