// For a back end that parks on semaphores. It defines functions, so one file includes it. Nothing calls them.
#pragma once

#include "platform/platform.hpp"

namespace lock2::platform {

Sleep futexsleep(const std::uint32_t* /*word*/, std::uint32_t /*value*/, Timeout /*timeout*/) {
  return Sleep::kChanged;
}

unsigned futexwakeup(const void* /*word*/, unsigned /*count*/) { return 0; }

bool futexrequeue(const std::uint32_t* /*from*/, std::uint32_t /*value*/, unsigned /*wake*/, const void* /*to*/) {
  return false;
}

}  // namespace lock2::platform
