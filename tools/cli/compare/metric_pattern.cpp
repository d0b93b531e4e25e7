#include "tools/cli/compare/metric_pattern.hpp"

#include <regex>

#include "tools/cli/shared/failure.hpp"
#include "tools/cli/shared/text.hpp"

namespace lock2::cli {
namespace {

// std::regex recurses for each character that it matches, and would overflow the stack on a very long line.
constexpr std::size_t kLongestLine = 4096;

}  // namespace

MetricPattern compile_metric(const std::string& pattern) {
  const std::string option = "--metric \"" + printable(pattern) + "\"";
  std::regex regex;
  try {
    regex.assign(pattern);
  } catch (const std::regex_error& error) {
    throw Failure(option + " is not a regular expression: " + error.what());
  }
  if (regex.mark_count() != 1) {
    throw Failure(option + " needs exactly one group in parentheses, around the number, as in 'TPS: ([0-9.]+)'");
  }
  return [regex](const std::string& text) -> std::optional<std::string> {
    const std::vector<std::string> lines = lines_in(text);
    for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
      std::smatch match;
      if (line->size() <= kLongestLine && std::regex_search(*line, match, regex)) return match.str(1);
    }
    return std::nullopt;
  };
}

}  // namespace lock2::cli
