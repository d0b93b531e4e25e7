// From the standard's signed counts to those of the C API. Not part of the API.
#pragma once

#include <lock2/detail/cxx17.hpp>
#if LOCK2_HAS_CXX17

#include <lock2/detail/base.h>

#include <cstddef>
#include <cstdint>

namespace lock2::detail {

LOCK2_FORCE_INLINE constexpr std::uint32_t count_of(std::ptrdiff_t count) noexcept {
  if (static_cast<std::size_t>(count) > INT32_MAX) {
    lock2_fatal("a count for a semaphore, latch or barrier is not between 0 and 2,147,483,647");
  }
  return static_cast<std::uint32_t>(count);
}

}  // namespace lock2::detail

#endif
