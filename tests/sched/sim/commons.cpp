// It is linked into the watched library, whose globals are checked for races and reset for each run.
#include "lib/park/commons.hpp"

void* lock2::platform::share_with_copies(std::size_t /*bytes*/, std::uint32_t /*format*/) {
  static constinit internal::Commons commons{};
  return &commons;
}
