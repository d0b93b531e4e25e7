#include "tools/cli/shared/descendants.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <thread>

#include "tools/cli/shared/failure.hpp"
#include "tools/cli/shared/processes.hpp"
#include "tools/cli/shared/signals.hpp"

namespace lock2::cli {

std::optional<pid_t> peek_at_children() {
  siginfo_t info{};
  if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return std::nullopt;
  return info.si_pid;
}

Descendants::Descendants() {
  if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) fail_with_errno("cannot follow the program's children");
  strangers_ = running();
}

std::vector<pid_t> Descendants::running() const {
  return peek_at_children() ? descendants_of(getpid(), strangers_) : std::vector<pid_t>();
}

// It repeats, to catch processes that were being forked. One that has become another user may be out of reach.
void Descendants::kill_all() const {
  constexpr int kRounds = 100;
  for (int round = 0; round < kRounds; ++round) {
    const std::vector<pid_t> left = running();
    if (left.empty()) return;
    for (const pid_t pid : left) kill(pid, SIGKILL);
    std::this_thread::sleep_for(kLookInterval);
  }
}

}  // namespace lock2::cli
