#include "tools/cli/shared/family.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <cstdio>
#include <thread>

#include "tools/cli/shared/failure.hpp"
#include "tools/cli/shared/processes.hpp"
#include "tools/cli/shared/strays.hpp"

namespace lock2::cli {
namespace {

// Returns nothing if there is no child, and a pid of 0 if none has ended. It reaps nobody.
std::optional<siginfo_t> peek_at_children() {
  siginfo_t info{};
  if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return std::nullopt;
  return info;
}

// Returns the children that this process has already.
std::vector<pid_t> prepare(const Program& program, const SharedMemory& memory) {
  if (prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) fail_with_errno("cannot follow the program's children");
  memory.census().announce(program.path().c_str());
  return peek_at_children() ? descendants_of(getpid()) : std::vector<pid_t>();
}

}  // namespace

Family::Family(const Program& program, const SharedMemory& memory, const char* library, bool quiet)
    : memory_(memory),
      strangers_(prepare(program, memory)),
      child_(program, memory.environment(library), &memory.census()),
      quiet_(quiet) {}

bool Family::wait_for(std::chrono::nanoseconds timeout, const std::function<void(int)>& on_signal) {
  constexpr unsigned kLooksBeforeNotice = 50;
  child_.wait_for(timeout, [&](int signal) {
    is_interrupted_ |= asks_to_stop(signal) || (signal == SIGHUP && ending());
    if (on_signal) on_signal(signal);
  });
  memory_.admit_applicant();
  search_for_strays_.run_if_due([&] {
    for (const pid_t member : members()) announce_if_stray(memory_.census(), member);
  });
  const bool has_children = reap_orphans();
  if (!ending()) return true;
  if (!has_children || is_interrupted_) return false;

  // Reading all of /proc is slow, so it waits until those that were found last time are gone.
  while (!left_behind_.empty() && threads_of(left_behind_.back()).empty()) left_behind_.pop_back();
  if (left_behind_.empty()) left_behind_ = members();
  if (++looks_since_ending_ == kLooksBeforeNotice && !quiet_) {
    std::fprintf(stderr, "lock2: the program %s. Until Ctrl-C, following the %s\n", ending()->describe().c_str(),
                 describe_processes(members()).c_str());
  }
  // Reading /proc can miss a process that forks and exits meanwhile. So it is relied on only if this process has other
  // children too, which makes the kernel's answer useless.
  return strangers_.empty() || !left_behind_.empty() || !members().empty();
}

std::vector<pid_t> Family::members() const {
  return peek_at_children() ? descendants_of(getpid(), strangers_) : std::vector<pid_t>();
}

// It repeats, to catch processes that were being forked. One that has become another user may be out of reach.
void Family::kill_all() {
  constexpr int kRounds = 100;
  for (int round = 0; round < kRounds; ++round) {
    const std::vector<pid_t> running = members();
    if (running.empty()) return;
    for (const pid_t pid : running) kill(pid, SIGKILL);
    std::this_thread::sleep_for(kLookInterval);
  }
}

bool Family::reap_orphans() const {
  for (;;) {
    const std::optional<siginfo_t> info = peek_at_children();
    if (!info || info->si_pid == 0 || (info->si_pid == pid() && !ending())) return info.has_value();
    // An orphan may also come from a stranger, and nothing tells that once it has ended.
    if (strangers_.empty()) announce_if_stray(memory_.census(), info->si_pid);
    waitpid(info->si_pid, nullptr, WNOHANG | __WALL);
  }
}

}  // namespace lock2::cli
