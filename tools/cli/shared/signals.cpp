#include "tools/cli/shared/signals.hpp"

#include "platform/posix/posix.hpp"

namespace lock2::cli {

Signals::Signals() {
  std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, the kernel discards a child's status.
  sigemptyset(&handled_);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&handled_, signal);  // As under nohup.
  }
  sigprocmask(SIG_BLOCK, &handled_, &previous_mask_);
}

Signals::~Signals() {
  while (take({})) continue;
  sigprocmask(SIG_SETMASK, &previous_mask_, nullptr);
}

std::optional<siginfo_t> Signals::take(std::chrono::nanoseconds timeout) {
  const timespec limit = platform::to_timespec(timeout.count());
  siginfo_t info;
  if (sigtimedwait(&handled_, &info, &limit) < 0) return std::nullopt;
  return info;
}

}  // namespace lock2::cli
