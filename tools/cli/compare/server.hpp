#pragma once

#include "tools/cli/compare/metric_pattern.hpp"
#include "tools/cli/compare/run.hpp"

namespace lock2::cli {

// Starts the program, waits until it is ready, runs the load, and stops the program. The wall time is the load's, and
// the usage is the program's. `metric` may be empty. However it ends, no process is left running.
Figures time_server(const Run& run, const MetricPattern& metric);

}  // namespace lock2::cli
