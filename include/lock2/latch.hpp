// std::latch, with timed waits too. It is a wait group whose count only goes down.
#pragma once

#include <lock2/detail/cxx17.hpp>
#if LOCK2_HAS_CXX17

#include <lock2/wait_group.hpp>

namespace lock2 {

class latch : private wait_group {
 public:
  static constexpr std::ptrdiff_t(max)() noexcept { return LOCK2_WAIT_GROUP_MAX; }

  constexpr explicit latch(std::ptrdiff_t expected) noexcept : wait_group(expected) {}

  void count_down(std::ptrdiff_t update = 1) noexcept { add(-static_cast<std::ptrdiff_t>(detail::count_of(update))); }

  void arrive_and_wait(std::ptrdiff_t update = 1) noexcept {
    count_down(update);
    wait();
  }

  using wait_group::native_handle;
  using wait_group::native_handle_type;
  using wait_group::try_wait;
  using wait_group::wait;
  using wait_group::wait_for;
  using wait_group::wait_until;
};

}  // namespace lock2

#endif
