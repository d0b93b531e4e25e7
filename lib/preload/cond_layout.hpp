// Our view of glibc's condition variable.
#pragma once

#include <lock2/cond.h>
#include <pthread.h>

#include "lib/atomic.hpp"

namespace lock2::preload {

struct [[gnu::may_alias]] Cond {
  static constexpr std::uint32_t kShared = 1;
  static constexpr std::uint32_t kMonotonic = 2;

  [[nodiscard]] std::uint32_t attributes() const {
    return internal::load<internal::kRelaxed>(reinterpret_cast<const pthread_cond_t*>(this)->__data.__wrefs);
  }
  [[nodiscard]] bool is_ours() const { return (attributes() & kShared) == 0; }
  [[nodiscard]] clockid_t clock() const { return (attributes() & kMonotonic) != 0 ? CLOCK_MONOTONIC : CLOCK_REALTIME; }

  lock2_cond_t core;
};

inline Cond& view(pthread_cond_t* cond) { return *reinterpret_cast<Cond*>(cond); }

static_assert(sizeof(Cond) <= offsetof(pthread_cond_t, __data.__wrefs));

}  // namespace lock2::preload
