// What `lock2 compare` measured, and its two printed forms.
#pragma once

#include <array>
#include <cstdint>

#include "tools/cli/compare/statistics.hpp"
#include "tools/cli/shared/program.hpp"

namespace lock2::cli {

// Lower is better.
enum class Verdict : std::uint8_t { kBetter, kWorse, kNoise };

inline const char* name_of(Verdict verdict) {
  return std::array{"better", "worse", "noise"}.at(static_cast<std::size_t>(verdict));
}

// For a figure of which only the user knows whether more is better.
inline const char* direction_of(Verdict verdict) {
  return std::array{"lower", "higher", "noise"}.at(static_cast<std::size_t>(verdict));
}

// One quantity, with a value for each pair of runs.
struct Metric {
  std::vector<double> glibc;
  std::vector<double> lock2;

  // Of glibc's value over lock2's within each pair, so that a drift in the machine's speed cancels out.
  [[nodiscard]] Estimate ratio() const;
  [[nodiscard]] Verdict verdict() const;
};

struct Comparison {
  Metric wall_nanos;
  Metric cpu_nanos;
  Metric context_switches;
  Metric captured = {};                 // By --metric. Empty without it.
  bool is_of_server = false;            // Then the wall time is the load's.
  std::vector<std::string> notes = {};  // On the programs that ran without lock2 on both sides.
};

std::string to_text(const Comparison& comparison);
std::string to_json(const CommandLine& command, const Comparison& comparison);
std::string failure_to_json(const CommandLine& command, const std::string& message);

}  // namespace lock2::cli
