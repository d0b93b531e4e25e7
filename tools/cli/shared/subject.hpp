#pragma once

#include "tools/cli/shared/child.hpp"
#include "tools/cli/shared/processes.hpp"
#include "tools/cli/shared/text.hpp"

namespace lock2::cli {

// What a report is about.
struct Subject {
  CommandLine command;  // Empty for --pid.
  pid_t pid = 0;
  std::optional<Ending> ending;
  std::string description;  // "./bank exited with status 0"

  // `otherwise` is said of a program that has not ended by itself.
  static Subject of(const Program& program, pid_t pid, const std::optional<Ending>& ending,
                    const std::string& otherwise) {
    return {program.words(), pid, ending,
            printable(program.words()[0]) + " " + (ending ? ending->describe() : otherwise)};
  }
};

}  // namespace lock2::cli
