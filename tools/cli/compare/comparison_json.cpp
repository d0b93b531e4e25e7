#include "tools/cli/compare/comparison.hpp"
#include "tools/cli/shared/json.hpp"

namespace lock2::cli {
namespace {

Json side(const std::vector<double>& values) { return {{"median", estimate_median(values).median}, {"runs", values}}; }

Json describe(const Metric& metric, const char* (*judge)(Verdict) = name_of) {
  const Estimate ratio = metric.ratio();
  return {{"glibc", side(metric.glibc)},
          {"lock2", side(metric.lock2)},
          {"ratio", ratio.median},
          {"interval", {ratio.low, ratio.high}},
          {"verdict", judge(metric.verdict())}};
}

}  // namespace

std::string to_json(const CommandLine& command, const Comparison& comparison) {
  return dump({{"command", command},
               {"wall_nanoseconds", describe(comparison.wall_nanos)},
               {"cpu_nanoseconds", describe(comparison.cpu_nanos)},
               {"context_switches", describe(comparison.context_switches)},
               {"metric", comparison.captured.glibc.empty() ? Json() : describe(comparison.captured, direction_of)},
               {"notes", comparison.notes}});
}

std::string failure_to_json(const CommandLine& command, const std::string& message) {
  return dump({{"command", command}, {"error", message}});
}

}  // namespace lock2::cli
