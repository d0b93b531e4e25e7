// A clock, and computation of a known length that touches no memory.
#pragma once

#include <cstdint>

namespace lock2::bench {

std::int64_t now_ns();

// `value`, which the compiler does not know.
inline std::uint64_t opaque(std::uint64_t value) {
  asm("" : "+r"(value));
  return value;
}

class Work {
 public:
  explicit Work(double nanoseconds) : steps_(static_cast<std::uint64_t>(nanoseconds / step_ns())) {}

  static double step_ns();

  // Each step depends on the one before, and the first on `value`.
  static std::uint64_t run(std::uint64_t steps, std::uint64_t value);

  void operator()() const {
    if (steps_ != 0) run(steps_, steps_);
  }

 private:
  std::uint64_t steps_;
};

}  // namespace lock2::bench
