// Go's sync.WaitGroup, on lock2_wait_group_t.
#pragma once

#include <lock2/detail/cxx17.hpp>
#if LOCK2_HAS_CXX17

#include <lock2/wait_group.h>

#include <cstddef>
#include <lock2/detail/chrono.hpp>
#include <lock2/detail/count.hpp>

namespace lock2 {

class wait_group {
 public:
  using native_handle_type = lock2_wait_group_t*;

  constexpr wait_group() noexcept = default;
  constexpr explicit wait_group(std::ptrdiff_t count) noexcept
      : group_ LOCK2_WAIT_GROUP_INIT(detail::count_of(count)) {}
  wait_group(const wait_group&) = delete;
  wait_group& operator=(const wait_group&) = delete;

  void add(std::ptrdiff_t delta = 1) noexcept { lock2_wait_group_add(&group_, delta); }
  void done() noexcept { lock2_wait_group_done(&group_); }

  void wait() const noexcept { lock2_wait_group_wait(&group_); }
  [[nodiscard]] bool try_wait() const noexcept { return lock2_wait_group_try_wait(&group_); }

  // These two return whether the count has been 0.
  template <class Rep, class Period>
  [[nodiscard]] bool wait_for(const std::chrono::duration<Rep, Period>& timeout) const {
    return detail::try_lock_by(lock2_wait_group_wait_until, &group_, detail::timeout_deadline(timeout));
  }

  template <class Clock, class Duration>
  [[nodiscard]] bool wait_until(const std::chrono::time_point<Clock, Duration>& time) const {
    return detail::try_lock_by(lock2_wait_group_wait_until, &group_, detail::clock_deadline<Clock>(time));
  }

  native_handle_type native_handle() noexcept { return &group_; }

 private:
  mutable lock2_wait_group_t group_ = LOCK2_WAIT_GROUP_INIT(0);
};

}  // namespace lock2

#endif
