#include "tools/cli/compare/step.hpp"

#include <csignal>
#include <cstdio>

#include "tools/cli/shared/text.hpp"

namespace lock2::cli {
namespace {

constexpr Seconds kLong = 5;
constexpr const char* kEraseLine = "\r\033[K";

// If a closed pipe ended the command here, the server would be left running.
void tell(const std::string& text) {
  const sighandler_t on_closed_pipe = std::signal(SIGPIPE, SIG_IGN);
  std::fputs(text.c_str(), stderr);
  std::signal(SIGPIPE, on_closed_pipe);
}

}  // namespace

Step::Step(std::string run, std::string awaited, Seconds limit)
    : run_(std::move(run)),
      awaited_(std::move(awaited)),
      limit_(limit),
      next_notice_(limit != 0 ? std::min(kLong, limit / 2) : kLong),
      on_terminal_(isatty(STDERR_FILENO) != 0) {
  if (on_terminal_) tell(run_);
  start_ = now();
}

Step::~Step() {
  if (on_terminal_) tell(kEraseLine);
}

// A terminal's line is rewritten each second. A log gets new lines, ever more seldom.
bool Step::has_time_left() {
  if (nanos() >= next_notice_ * 1e9) {
    const std::string notice = run_ + ": waiting for " + awaited_ + " (" + duration(next_notice_ * 1e9) + " so far)";
    tell(on_terminal_ ? kEraseLine + notice : "lock2: " + notice + "\n");
    next_notice_ = on_terminal_ ? next_notice_ + 1 : next_notice_ * 6;
  }
  return now() < deadline_after(start_, limit_);
}

}  // namespace lock2::cli
