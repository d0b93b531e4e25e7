#pragma once

#include <vector>

namespace lock2::cli {

// With fewer values, even their whole range holds the true median less than 95% of the time.
inline constexpr unsigned kFewestRuns = 6;
inline constexpr unsigned kMostRuns = 1000;

struct Estimate {
  double median;
  double low;
  double high;
};

// The median, with the narrowest interval between two of the values that holds the true one at least 95% of the
// time. It assumes no distribution: run times have long tails, and often two peaks.
Estimate estimate_median(std::vector<double> values);

}  // namespace lock2::cli
