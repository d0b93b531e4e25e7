#pragma once

#include <chrono>
#include <ctime>
#include <limits>

#include "tools/cli/shared/commands.hpp"
#include "tools/record/layout.hpp"

namespace lock2::cli {

inline record::Nanos now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// With a limit of 0, it is so far off that it never comes, but can still be added to.
inline record::Nanos deadline_after(record::Nanos start, Seconds limit) {
  return limit == 0 ? std::numeric_limits<record::Nanos>::max() / 2 : start + static_cast<record::Nanos>(limit * 1e9);
}

// Spaces out a repeated job, so that it takes only a small share of the time however large the program is.
class Pace {
 public:
  template <class Job>
  void run_if_due(Job job) {
    constexpr record::Nanos kRestPerWork = 50;
    if (now() < next_) return;
    const std::clock_t start = std::clock();  // CPU time: being preempted must not put the next run off.
    job();
    next_ = now() + kRestPerWork * (std::clock() - start) * (1'000'000'000 / CLOCKS_PER_SEC);
  }

 private:
  record::Nanos next_ = 0;
};

}  // namespace lock2::cli
