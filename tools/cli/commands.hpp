// The subcommands. Each returns the exit status, or throws a Failure.
#pragma once

#include "tools/cli/program.hpp"

namespace lock2::cli {

int run(const Program& program);

struct CompareOptions {
  unsigned runs = 10;
  unsigned warmups = 1;
  std::string input = "/dev/null";
  bool json = false;
};
int compare(const Program& program, const CompareOptions& options);

struct ProfileOptions {
  std::string output;
  std::string pprof;
  unsigned locks = 10;
  unsigned stacks = 2;
  unsigned depth = 8;
};
int profile(const Program& program, const ProfileOptions& options);

struct CheckOptions {
  std::string output;
  unsigned depth = 8;
};
int check(const Program& program, const CheckOptions& options);

}  // namespace lock2::cli
