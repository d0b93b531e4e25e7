// The Sema of the back ends that sleep on an address: one word, which counts wake-ups.
#pragma once

#include <atomic>
#include <new>

#include "platform/platform.hpp"

namespace lock2::platform {

using WakeupCount = std::atomic<std::uint32_t>;

inline WakeupCount& wakeup_count(Sema& sema) { return *std::launder(reinterpret_cast<WakeupCount*>(sema.storage)); }

}  // namespace lock2::platform
