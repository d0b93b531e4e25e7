#pragma once

#include "tools/cli/shared/child.hpp"
#include "tools/cli/shared/clock.hpp"
#include "tools/cli/shared/descendants.hpp"
#include "tools/cli/shared/recording.hpp"

namespace lock2::cli {

// A recorded program and all the processes that come from it. Those that it leaves behind, as a daemon does, become
// this process's children, and are waited for too.
class Family {
 public:
  // Unless `quiet`, it says on standard error when the program is gone and others are not.
  Family(const Program& program, const SharedMemory& memory, const char* library, bool quiet);

  // Returns whether there is still something to wait for. Once a signal has asked for an end, there is only the
  // program itself. See Child::wait_for.
  bool wait_for(std::chrono::nanoseconds timeout, const std::function<void(int)>& on_signal = {});

  // Those that are running.
  [[nodiscard]] std::vector<pid_t> members() const { return descendants_.running(); }

  void kill_all() { descendants_.kill_all(); }
  void let_go() { child_.let_go(); }

  // The program's own.
  [[nodiscard]] const std::optional<Ending>& ending() const { return child_.ending(); }
  [[nodiscard]] pid_t pid() const { return child_.pid(); }

 private:
  // Returns whether this process has any child left.
  [[nodiscard]] bool reap_orphans() const;

  const SharedMemory& memory_;
  Descendants descendants_;
  Child child_;
  std::vector<pid_t> left_behind_;
  Pace search_for_strays_;
  bool is_interrupted_ = false;
  bool quiet_;
  unsigned looks_since_ending_ = 0;
};

}  // namespace lock2::cli
