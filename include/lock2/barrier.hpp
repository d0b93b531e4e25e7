// std::barrier, with timed waits too, on lock2_barrier_t. The completion runs in the call that arrives last.
#pragma once

#include <lock2/detail/cxx17.hpp>
#if LOCK2_HAS_CXX17

#include <lock2/barrier.h>

#include <cstddef>
#include <lock2/detail/chrono.hpp>
#include <lock2/detail/count.hpp>
#include <utility>

namespace lock2 {
namespace detail {

struct no_completion {
  void operator()() const noexcept {}
};

}  // namespace detail

template <class Completion = detail::no_completion>
class barrier {
 public:
  using arrival_token = lock2_arrival_t;
  using native_handle_type = lock2_barrier_t*;

  static constexpr std::ptrdiff_t(max)() noexcept { return LOCK2_BARRIER_MAX; }

  constexpr explicit barrier(std::ptrdiff_t expected, Completion completion = Completion())
      : barrier_ LOCK2_BARRIER_INIT(detail::count_of(expected)), completion_(std::move(completion)) {}
  barrier(const barrier&) = delete;
  barrier& operator=(const barrier&) = delete;

  [[nodiscard]] arrival_token arrive(std::ptrdiff_t update = 1) noexcept {
    return lock2_barrier_arrive(&barrier_, detail::count_of(update), complete, this);
  }

  void wait(const arrival_token& arrival) const noexcept { lock2_barrier_wait(&barrier_, arrival); }
  void arrive_and_wait() noexcept { wait(arrive()); }
  void arrive_and_drop() noexcept { lock2_barrier_arrive_and_drop(&barrier_, complete, this); }

  // These two return whether the phase has ended. If not, the arrival still counts.
  template <class Rep, class Period>
  [[nodiscard]] bool wait_for(const arrival_token& arrival, const std::chrono::duration<Rep, Period>& timeout) const {
    return wait_by(arrival, detail::timeout_deadline(timeout));
  }

  template <class Clock, class Duration>
  [[nodiscard]] bool wait_until(const arrival_token& arrival,
                                const std::chrono::time_point<Clock, Duration>& time) const {
    return wait_by(arrival, detail::clock_deadline<Clock>(time));
  }

  native_handle_type native_handle() noexcept { return &barrier_; }

 private:
  static void complete(void* self) noexcept { static_cast<barrier*>(self)->completion_(); }

  template <class Deadline>
  bool wait_by(arrival_token arrival, const Deadline& deadline) const {
    const auto wait_until = [arrival](lock2_barrier_t* native, lock2_clock_t clock, const timespec* time) {
      return lock2_barrier_wait_until(native, arrival, clock, time);
    };
    return detail::try_lock_by(wait_until, &barrier_, deadline);
  }

  mutable lock2_barrier_t barrier_;
  Completion completion_;
};

}  // namespace lock2

#endif
