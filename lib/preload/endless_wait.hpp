#pragma once

#include <cstdint>

namespace lock2::preload {

// A condition wait with no deadline may still pass a timeout to the kernel: see cancellation.cpp. It then has this
// bitset, which every wake-up matches, so that `lock2 check` can tell that the timeout never comes.
inline constexpr std::uint32_t kEndlessWait = 0x7fffffff;

}  // namespace lock2::preload
