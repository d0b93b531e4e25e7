// The subcommands. Each returns the exit status, or throws a Failure.
#pragma once

#include <sys/types.h>

#include "tools/cli/shared/program.hpp"

namespace lock2::cli {

using Seconds = double;

struct RunOptions {
  bool attachable = false;
};
int run(const Program& program, const RunOptions& options);

struct CompareOptions {
  unsigned runs = 10;
  unsigned warmups = 1;
  std::string input = "/dev/null";
  Seconds limit = 0;  // --timeout. 0 is none.
  std::string load;   // If there is one, the program is a server.
  std::string ready;
  std::string metric;
  bool json = false;
};
int compare(const Program& program, const CompareOptions& options);

struct ReportOptions {
  std::string output;
  unsigned depth = 8;
  bool json = false;
  std::vector<std::string> suppressions;  // Files.
  std::vector<std::string> ignored;       // Single rules.
  Seconds limit = 0;                      // --duration or --timeout. 0 is none.
};

struct ProfileOptions : ReportOptions {
  std::string pprof;
  std::string trace;
  unsigned locks = 10;
  unsigned stacks = 2;
};
int profile(const Program& program, const ProfileOptions& options);
int profile(pid_t pid, const ProfileOptions& options);

int check(const Program& program, const ReportOptions& options);
int check(pid_t pid, const ReportOptions& options);

}  // namespace lock2::cli
