// unless_abandoned runs a clean-up function if a thread leaves a wait by longjmp or cancellation. Only glibc has a hook
// for that. Elsewhere the function is never called.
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
