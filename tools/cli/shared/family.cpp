#include "tools/cli/shared/family.hpp"

#include <sys/wait.h>

#include <cstdio>

#include "tools/cli/shared/processes.hpp"
#include "tools/cli/shared/strays.hpp"

namespace lock2::cli {
namespace {

record::Census* announce(const Program& program, const SharedMemory& memory) {
  memory.census().announce(program.path().c_str());
  return &memory.census();
}

}  // namespace

Family::Family(const Program& program, const SharedMemory& memory, const char* library, bool quiet)
    : memory_(memory), child_(program, memory.environment(library), announce(program, memory)), quiet_(quiet) {}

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
  return !descendants_.has_strangers() || !left_behind_.empty() || !members().empty();
}

bool Family::reap_orphans() const {
  for (;;) {
    const std::optional<pid_t> ended = peek_at_children();
    if (!ended || *ended == 0 || (*ended == pid() && !ending())) return ended.has_value();
    // An orphan may also come from a stranger, and nothing tells that once it has ended.
    if (!descendants_.has_strangers()) announce_if_stray(memory_.census(), *ended);
    waitpid(*ended, nullptr, WNOHANG | __WALL);
  }
}

}  // namespace lock2::cli
