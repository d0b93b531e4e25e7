#pragma once

#include <functional>
#include <optional>
#include <string>

namespace lock2::cli {

// Searches a text for the last line that matches, and returns what the pattern's group captured there.
using MetricPattern = std::function<std::optional<std::string>(const std::string& text)>;

// Fails unless `pattern` is a regular expression with one group.
MetricPattern compile_metric(const std::string& pattern);

}  // namespace lock2::cli
