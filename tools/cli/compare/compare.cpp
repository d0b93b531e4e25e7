#include "tools/cli/compare/comparison.hpp"
#include "tools/cli/compare/server.hpp"
#include "tools/cli/shared/coverage.hpp"
#include "tools/cli/shared/output.hpp"
#include "tools/cli/shared/text.hpp"

namespace lock2::cli {
namespace {

void measure(const Run& run, const MetricPattern& metric, Comparison& comparison) {
  record::Census* const census = run.census();
  if (census != nullptr) census->announce(run.program.path().c_str());
  const Figures figures = comparison.is_of_server ? time_server(run, metric) : time_program(run);
  if (census != nullptr) {
    if (const auto reason = why_switched_off(*census)) throw Failure("no comparison: " + *reason);
  }
  const auto side = census != nullptr ? &Metric::lock2 : &Metric::glibc;
  (comparison.wall_nanos.*side).push_back(figures.wall_nanos);
  (comparison.cpu_nanos.*side).push_back(figures.cpu_nanos);
  (comparison.context_switches.*side).push_back(figures.context_switches);
  if (metric) (comparison.captured.*side).push_back(figures.metric);
}

// Each side goes first in every other pair, in case a run gains from the one before it.
Comparison measure_pairs(const Program& program, const CompareOptions& options, const char* kind, unsigned pairs,
                         const SharedMemory& witnesses) {
  const MetricPattern metric = options.metric.empty() ? MetricPattern() : compile_metric(options.metric);
  Comparison comparison;
  comparison.is_of_server = !options.load.empty();
  for (unsigned pair = 1; pair <= pairs; ++pair) {
    for (const bool with_lock2 : {pair % 2 == 0, pair % 2 != 0}) {
      const std::string name = format("%s %u of %u with %s", kind, pair, pairs, with_lock2 ? "lock2" : "glibc");
      measure({name, program, options, with_lock2 ? &witnesses : nullptr}, metric, comparison);
    }
  }
  return comparison;
}

}  // namespace

int compare(const Program& program, const CompareOptions& options) {
  Output output("", STDOUT_FILENO);
  Comparison comparison;
  try {
    program.require_preloadable();
    const SharedMemory witnesses(sizeof(record::Census), record::Census::kMagic);
    measure_pairs(program, options, "warm-up", options.warmups, witnesses);
    comparison = measure_pairs(program, options, "run", options.runs, witnesses);
    for (const Gap& gap : unseen_programs(witnesses.census())) {
      if (!witnesses.census().has_threads) throw Failure("no comparison: " + gap.reason);
      comparison.notes.push_back("Ran on its own locks: " + gap.reason + ".");
    }
  } catch (const Failure& failure) {
    if (options.json) output.write(failure_to_json(program.words(), failure.what()));
    throw;
  }
  output.write(options.json ? to_json(program.words(), comparison) : to_text(comparison));
  return 0;
}

}  // namespace lock2::cli
