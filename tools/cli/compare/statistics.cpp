#include "tools/cli/compare/statistics.hpp"

#include <algorithm>
#include <cmath>

namespace lock2::cli {

Estimate estimate_median(std::vector<double> values) {
  constexpr double kEachTail = 0.025;
  std::sort(values.begin(), values.end());
  const std::size_t count = values.size();

  // Each value is below the true median with probability 1/2, so the number that are is binomial. Leaving out the
  // lowest `trimmed` is wrong if no more than that many are.
  std::size_t trimmed = 0;
  double exactly = std::ldexp(1.0, -static_cast<int>(count));
  for (double at_most = exactly;; ++trimmed) {
    exactly *= static_cast<double>(count - trimmed) / static_cast<double>(trimmed + 1);
    at_most += exactly;
    if (at_most > kEachTail) break;
  }
  return {(values[(count - 1) / 2] + values[count / 2]) / 2, values[trimmed], values[count - 1 - trimmed]};
}

}  // namespace lock2::cli
