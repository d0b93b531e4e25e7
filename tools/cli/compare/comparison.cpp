#include "tools/cli/compare/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "tools/cli/shared/text.hpp"

namespace lock2::cli {
namespace {

// Two decimals, or as many as it takes not to show it as 0, nor as 1 if that would contradict the verdict.
int decimals_for(double ratio, Verdict verdict) {
  constexpr int kMost = 16;
  int decimals = 2;
  for (; decimals < kMost; ++decimals) {
    const double shown = std::stod(format("%.*f", decimals, ratio));
    if (shown != 0 && (shown != 1 || verdict == Verdict::kNoise)) break;
  }
  return decimals;
}

std::string row(const char* name, const Metric& metric, std::string (*show)(double),
                const char* (*judge)(Verdict) = name_of) {
  const Estimate ratio = metric.ratio();
  const Verdict verdict = metric.verdict();
  const int decimals = std::max(decimals_for(ratio.low, verdict), decimals_for(ratio.high, verdict));
  return format("%-16s %10s %10s %11.*fx  %-16s %s\n", name, show(estimate_median(metric.glibc).median).c_str(),
                show(estimate_median(metric.lock2).median).c_str(), decimals, ratio.median,
                format("%.*f to %.*f", decimals, ratio.low, decimals, ratio.high).c_str(), judge(verdict));
}

std::string whole(double count) { return grouped(static_cast<std::uint64_t>(count)); }

std::string any_number(double number) {
  return number >= 10'000 && number < 1e15 ? whole(std::round(number)) : format("%.5g", number);
}

std::string times(double ratio, Verdict verdict) { return format("%.*fx", decimals_for(ratio, verdict), ratio); }

std::string noise_in(const std::string& figure) {
  return "The difference in " + figure + " is noise. More --runs would narrow the interval.\n";
}

std::string conclusion(const Metric& wall, bool is_of_server) {
  const Verdict verdict = wall.verdict();
  if (verdict == Verdict::kNoise) return noise_in(is_of_server ? "the load's time" : "wall time");
  const double ratio = wall.ratio().median;
  const std::string start = is_of_server ? "With lock2 the load is " : "With lock2 the program is ";
  return verdict == Verdict::kBetter ? start + times(ratio, verdict) + " as fast.\n"
                                     : start + "slower: it takes " + times(1 / ratio, verdict) + " as long.\n";
}

std::string conclusion_on_captured(const Metric& captured) {
  const Verdict verdict = captured.verdict();
  if (verdict == Verdict::kNoise) return noise_in("the metric");
  return format("With lock2 the metric is %s: %s what it is with glibc.\n", direction_of(verdict),
                times(1 / captured.ratio().median, verdict).c_str());
}

}  // namespace

Estimate Metric::ratio() const {
  std::vector<double> ratios(glibc.size());
  // A count can be zero.
  std::transform(glibc.begin(), glibc.end(), lock2.begin(), ratios.begin(),
                 [](double without, double with) { return (without != 0 ? without : 1) / (with != 0 ? with : 1); });
  return estimate_median(ratios);
}

Verdict Metric::verdict() const {
  const Estimate estimate = ratio();
  if (estimate.low > 1) return Verdict::kBetter;
  return estimate.high < 1 ? Verdict::kWorse : Verdict::kNoise;
}

std::string to_text(const Comparison& comparison) {
  const bool is_of_server = comparison.is_of_server;
  const bool has_metric = !comparison.captured.glibc.empty();
  // A load often runs for a fixed time, so where there is a metric, that is what the conclusion is about.
  return format("%-16s %10s %10s %12s  %s\n", format("median of %zu", comparison.wall_nanos.glibc.size()).c_str(),
                "glibc", "lock2", "glibc/lock2", "95% interval") +
         row(is_of_server ? "load time" : "wall time", comparison.wall_nanos, duration) +
         row(is_of_server ? "server CPU time" : "CPU time", comparison.cpu_nanos, duration) +
         row("context switches", comparison.context_switches, whole) +
         (has_metric ? row("metric", comparison.captured, any_number, direction_of) : "") + "\n" +
         (has_metric ? conclusion_on_captured(comparison.captured) : conclusion(comparison.wall_nanos, is_of_server)) +
         as_lines(comparison.notes);
}

}  // namespace lock2::cli
