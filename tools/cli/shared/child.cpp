#include "tools/cli/shared/child.hpp"

#include <spawn.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstring>

#include "tools/cli/shared/strays.hpp"
#include "tools/cli/shared/text.hpp"

namespace lock2::cli {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

pid_t spawn(const Program& program, const Environment& environment, Streams streams, const sigset_t& mask,
            Group group) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int target = 0;
  for (const int source : {streams.input, streams.output, streams.errors}) {
    if (source != target) posix_spawn_file_actions_adddup2(&actions, source, target);
    ++target;
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | (group == Group::kOwn ? POSIX_SPAWN_SETPGROUP : 0));
  pid_t pid = 0;
  const int error = posix_spawn(&pid, program.path().c_str(), &actions, &attributes,
                                pointers_to(program.words()).data(), pointers_to(environment.entries()).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) program.fail_to_start(error);
  return pid;
}

void execute(const Program& program, const Environment& environment) {
  execve(program.path().c_str(), pointers_to(program.words()).data(), pointers_to(environment.entries()).data());
  program.fail_to_start(errno);
}

std::string Ending::describe() const {
  if (WIFSIGNALED(status)) return format("was ended by signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
  return format("exited with status %d", WEXITSTATUS(status));
}

int Ending::shell_status() const { return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status); }

int Ending::pass_on() const {
  if (!WIFSIGNALED(status)) return shell_status();
  const rlimit no_core{};  // It would replace the program's.
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(WTERMSIG(status), SIG_DFL);
  std::raise(WTERMSIG(status));
  return shell_status();
}

Child::Child(const Program& program, const Environment& environment, record::Census* census, Streams streams)
    : census_(census), pid_(spawn(program, environment, streams, signals_.previous_mask(), Group::kOurs)) {}

Child::~Child() {
  if (ending_ || !is_ours_) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Child::wait_for(std::chrono::nanoseconds timeout, const std::function<void(int)>& on_signal) {
  for (auto info = signals_.take(timeout); info; info = signals_.take({})) {
    if (info->si_signo == SIGCHLD) continue;
    interruption_ = info->si_signo;
    if (on_signal) on_signal(interruption_);
    // A key on the terminal has signalled the child too.
    const bool from_keyboard = info->si_code == SI_KERNEL && interruption_ != SIGHUP;
    if (!ending_ && !from_keyboard && info->si_pid != pid_) kill(pid_, interruption_);
  }
  siginfo_t ended{};
  if (ending_ || waitid(P_PID, static_cast<id_t>(pid_), &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid == 0)
    return;
  if (census_ != nullptr) announce_if_stray(*census_, pid_);
  Ending ending;
  if (wait4(pid_, &ending.status, WNOHANG, &ending.usage) == pid_) ending_ = ending;
}

}  // namespace lock2::cli
