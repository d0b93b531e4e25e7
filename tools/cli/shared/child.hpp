// Starting the program and waiting for it.
#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <functional>
#include <optional>

#include "tools/cli/shared/environment.hpp"
#include "tools/cli/shared/program.hpp"
#include "tools/cli/shared/signals.hpp"
#include "tools/record/census.hpp"

namespace lock2::cli {

// Replaces this process.
[[noreturn]] void execute(const Program& program, const Environment& environment);

struct Streams {
  int input = STDIN_FILENO;
  int output = STDOUT_FILENO;
  int errors = STDERR_FILENO;
};

// A child in a process group of its own gets no Ctrl-C, and can signal its group without signalling this process.
enum class Group : std::uint8_t { kOurs, kOwn };

// Starts a child with that signal mask, or fails.
pid_t spawn(const Program& program, const Environment& environment, Streams streams, const sigset_t& mask, Group group);

struct Ending {
  int status = 0;  // As from wait.
  rusage usage{};

  [[nodiscard]] bool succeeded() const { return status == 0; }

  // "exited with status 3"
  [[nodiscard]] std::string describe() const;

  // 128 and the signal, if it died of one.
  [[nodiscard]] int shell_status() const;

  // Returns the exit status, or dies of the same signal, so that a shell sees what it would have seen.
  [[nodiscard]] int pass_on() const;
};

// While one exists, the signals that would end this process go to the child instead.
class Child {
 public:
  // `census` is null if the child is not recorded.
  Child(const Program& program, const Environment& environment, record::Census* census, Streams streams = {});
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();  // Kills a child that is still running, unless it has been let go.

  // Returns sooner if there is a signal, or any child ends. `on_signal` is told of a signal before the child is.
  void wait_for(std::chrono::nanoseconds timeout, const std::function<void(int)>& on_signal = {});

  void let_go() { is_ours_ = false; }

  [[nodiscard]] const std::optional<Ending>& ending() const { return ending_; }

  // The last signal that was meant to end this process, or 0.
  [[nodiscard]] int interruption() const { return interruption_; }

  [[nodiscard]] pid_t pid() const { return pid_; }

 private:
  Signals signals_;
  record::Census* census_;
  pid_t pid_;
  bool is_ours_ = true;
  std::optional<Ending> ending_;
  int interruption_ = 0;
};

}  // namespace lock2::cli
