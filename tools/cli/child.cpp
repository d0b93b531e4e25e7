#include "tools/cli/child.hpp"

#include <spawn.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstring>

#include "tools/cli/text.hpp"

namespace lock2::cli {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// Returns 0 or an error number.
int spawn(pid_t& pid, const Program& program, const Environment& environment, Streams streams, const sigset_t& mask) {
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
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawn(&pid, program.path().c_str(), &actions, &attributes,
                                pointers_to(program.words()).data(), pointers_to(environment.entries()).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

void execute(const Program& program, const Environment& environment) {
  execve(program.path().c_str(), pointers_to(program.words()).data(), pointers_to(environment.entries()).data());
  program.fail_to_start(errno);
}

std::string Ending::describe() const {
  if (WIFSIGNALED(status)) return format("was ended by signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
  return format("exited with status %d", WEXITSTATUS(status));
}

int Ending::pass_on() const {
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
  const rlimit no_core{};  // It would replace the program's.
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(WTERMSIG(status), SIG_DFL);
  std::raise(WTERMSIG(status));
  return 128 + WTERMSIG(status);
}

Child::Child(const Program& program, const Environment& environment, Streams streams) {
  std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, the kernel discards the child's status.
  sigemptyset(&handled_);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&handled_, signal);  // As under nohup.
  }
  sigprocmask(SIG_BLOCK, &handled_, &previous_mask_);
  if (const int error = spawn(pid_, program, environment, streams, previous_mask_)) {
    sigprocmask(SIG_SETMASK, &previous_mask_, nullptr);
    program.fail_to_start(error);
  }
  running_ = true;
}

Child::~Child() {
  if (running_) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  sigprocmask(SIG_SETMASK, &previous_mask_, nullptr);
}

Ending Child::wait() {
  for (;;) {
    if (const std::optional<Ending> ending = wait_for({.tv_sec = 60, .tv_nsec = 0})) return *ending;
  }
}

std::optional<Ending> Child::wait_for(timespec timeout) {
  take_signal(timeout);
  Ending ending;
  if (wait4(pid_, &ending.status, WNOHANG, &ending.usage) != pid_) return std::nullopt;
  running_ = false;
  while (take_signal({})) continue;  // The Ctrl-C that ended the child must not end the report.
  return ending;
}

bool Child::take_signal(timespec timeout) {
  siginfo_t info;
  const int signal = sigtimedwait(&handled_, &info, &timeout);
  if (signal < 0) return false;
  if (signal == SIGCHLD) return true;
  interruption_ = signal;
  // A key on the terminal has signalled the child too.
  const bool from_keyboard = info.si_code == SI_KERNEL && signal != SIGHUP;
  if (running_ && !from_keyboard && info.si_pid != pid_) kill(pid_, signal);
  return true;
}

}  // namespace lock2::cli
