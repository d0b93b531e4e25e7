// The types of <semaphore>, on lock2_semaphore_t. A count that is negative or too large aborts with a message.
#pragma once

#include <lock2/detail/cxx17.hpp>
#if LOCK2_HAS_CXX17

#include <lock2/semaphore.h>

#include <cstddef>
#include <lock2/detail/chrono.hpp>
#include <lock2/detail/count.hpp>

namespace lock2 {

template <std::ptrdiff_t LeastMaxValue = LOCK2_SEMAPHORE_MAX>
class counting_semaphore {
  static_assert(LeastMaxValue >= 0 && LeastMaxValue <= std::ptrdiff_t{LOCK2_SEMAPHORE_MAX},
                "a semaphore holds from 0 to 2,147,483,647 permits");

 public:
  using native_handle_type = lock2_semaphore_t*;

  static constexpr std::ptrdiff_t(max)() noexcept { return LeastMaxValue; }

  constexpr explicit counting_semaphore(std::ptrdiff_t permits) noexcept
      : semaphore_ LOCK2_SEMAPHORE_INIT(detail::count_of(permits)) {}
  counting_semaphore(const counting_semaphore&) = delete;
  counting_semaphore& operator=(const counting_semaphore&) = delete;

  LOCK2_FORCE_INLINE void release(std::ptrdiff_t permits = 1) noexcept {
    if (LOCK2_UNLIKELY(lock2_semaphore_release(&semaphore_, detail::count_of(permits)) != 0)) {
      lock2_fatal("a semaphore was given more than 2,147,483,647 permits");
    }
  }

  LOCK2_FORCE_INLINE void acquire() noexcept { lock2_semaphore_acquire(&semaphore_); }
  LOCK2_FORCE_INLINE bool try_acquire() noexcept { return lock2_semaphore_try_acquire(&semaphore_); }

  template <class Rep, class Period>
  bool try_acquire_for(const std::chrono::duration<Rep, Period>& timeout) {
    return detail::try_lock_by(lock2_semaphore_acquire_until, &semaphore_, detail::timeout_deadline(timeout));
  }

  template <class Clock, class Duration>
  bool try_acquire_until(const std::chrono::time_point<Clock, Duration>& time) {
    return detail::try_lock_by(lock2_semaphore_acquire_until, &semaphore_, detail::clock_deadline<Clock>(time));
  }

  native_handle_type native_handle() noexcept { return &semaphore_; }

 private:
  lock2_semaphore_t semaphore_;
};

using binary_semaphore = counting_semaphore<1>;

}  // namespace lock2

#endif
