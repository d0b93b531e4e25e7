// Our view of glibc's condition variable.
#pragma once

#include <lock2/cond.h>
#include <pthread.h>

#include "lib/atomic.hpp"

#pragma GCC visibility push(hidden)
namespace lock2::preload {

// Where libc records an attribute of a condition. It is private, and even security updates have moved it.
struct CondAttribute {
  [[nodiscard]] bool is_set_in(const void* cond) const {
    return (internal::load<internal::kRelaxed>(static_cast<const std::uint32_t*>(cond)[word]) & bits) != 0;
  }

  std::uint32_t word;
  std::uint32_t bits;
};

// Found by start. Both lie past `core`.
extern CondAttribute cond_is_shared;
extern CondAttribute cond_is_monotonic;

struct [[gnu::may_alias]] Cond {
  [[nodiscard]] bool is_ours() const { return !cond_is_shared.is_set_in(this); }
  [[nodiscard]] clockid_t clock() const { return cond_is_monotonic.is_set_in(this) ? CLOCK_MONOTONIC : CLOCK_REALTIME; }

  lock2_cond_t core;
};

inline Cond& view(pthread_cond_t* cond) { return *reinterpret_cast<Cond*>(cond); }

}  // namespace lock2::preload
#pragma GCC visibility pop
