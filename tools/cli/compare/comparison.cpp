#include "tools/cli/compare/comparison.hpp"

#include <algorithm>

#include "tools/cli/shared/text.hpp"

namespace lock2::cli {
namespace {

std::string row(const char* name, const Metric& metric, std::string (*show)(double)) {
  const Estimate ratio = metric.ratio();
  return format("%-16s %10s %10s %11.2fx  %-16s %s\n", name, show(estimate_median(metric.glibc).median).c_str(),
                show(estimate_median(metric.lock2).median).c_str(), ratio.median,
                format("%.2f to %.2f", ratio.low, ratio.high).c_str(), name_of(metric.verdict()));
}

std::string conclusion(const Metric& wall) {
  if (wall.verdict() == Verdict::kNoise) {
    return "The difference in wall time is noise. More --runs would narrow the interval.\n";
  }
  const double ratio = wall.ratio().median;
  return wall.verdict() == Verdict::kBetter
             ? format("With lock2 the program is %.2fx as fast.\n", ratio)
             : format("With lock2 the program is slower: it takes %.2fx as long.\n", 1 / ratio);
}

}  // namespace

Estimate Metric::ratio() const {
  std::vector<double> ratios(glibc.size());
  // A count can be zero.
  std::transform(glibc.begin(), glibc.end(), lock2.begin(), ratios.begin(),
                 [](double without, double with) { return std::max(without, 1.0) / std::max(with, 1.0); });
  return estimate_median(ratios);
}

Verdict Metric::verdict() const {
  const Estimate estimate = ratio();
  if (estimate.low > 1) return Verdict::kBetter;
  return estimate.high < 1 ? Verdict::kWorse : Verdict::kNoise;
}

std::string to_text(const Comparison& comparison) {
  const auto whole = [](double count) { return grouped(static_cast<std::uint64_t>(count)); };
  return format("%-16s %10s %10s %12s  %s\n", format("median of %zu", comparison.wall_nanos.glibc.size()).c_str(),
                "glibc", "lock2", "glibc/lock2", "95% interval") +
         row("wall time", comparison.wall_nanos, duration) + row("CPU time", comparison.cpu_nanos, duration) +
         row("context switches", comparison.context_switches, whole) + "\n" + conclusion(comparison.wall_nanos) +
         as_lines(comparison.notes);
}

}  // namespace lock2::cli
