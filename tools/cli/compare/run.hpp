// One run of one side of a comparison.
#pragma once

#include "tools/cli/shared/child.hpp"
#include "tools/cli/shared/commands.hpp"
#include "tools/cli/shared/failure.hpp"
#include "tools/cli/shared/recording.hpp"

namespace lock2::cli {

struct Figures {
  double wall_nanos = 0;
  double cpu_nanos = 0;
  double context_switches = 0;
  double metric = 0;

  void add(const rusage& usage);
};

struct Run {
  std::string name;  // "run 3 of 10 with glibc"
  const Program& program;
  const CompareOptions& options;
  const SharedMemory* witnesses;  // Null for glibc.

  // The program's.
  [[nodiscard]] Environment environment() const;
  [[nodiscard]] int open_input() const;

  [[nodiscard]] record::Census* census() const { return witnesses != nullptr ? &witnesses->census() : nullptr; }

  [[noreturn]] void fail_interrupted(int signal) const;
};

// For a process that is not to have lock2.
Environment plain_environment();

// Runs the program to its end.
Figures time_program(const Run& run);

}  // namespace lock2::cli
