#pragma once

#include "lib/cond.hpp"

#pragma GCC visibility push(hidden)
namespace lock2::preload {

// CondWait::sleep as a cancellation point, which behaves as those of the libc underneath do.
internal::Sleep sleep_cancellably(internal::CondWait& wait, const internal::Deadline& deadline);

}  // namespace lock2::preload
#pragma GCC visibility pop
