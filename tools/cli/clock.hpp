#pragma once

#include <chrono>
#include <limits>

#include "tools/cli/commands.hpp"
#include "tools/record/layout.hpp"

namespace lock2::cli {

inline record::Nanos now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// With a limit of 0, it is so far off that it never comes, but can still be added to.
inline record::Nanos deadline_after(record::Nanos start, Seconds limit) {
  return limit == 0 ? std::numeric_limits<record::Nanos>::max() / 2 : start + static_cast<record::Nanos>(limit * 1e9);
}

}  // namespace lock2::cli
