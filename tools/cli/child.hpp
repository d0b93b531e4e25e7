// Starting the program and waiting for it.
#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <ctime>
#include <optional>

#include "tools/cli/environment.hpp"
#include "tools/cli/program.hpp"

namespace lock2::cli {

// Replaces this process.
[[noreturn]] void execute(const Program& program, const Environment& environment);

struct Streams {
  int input = STDIN_FILENO;
  int output = STDOUT_FILENO;
  int errors = STDERR_FILENO;
};

struct Ending {
  int status = 0;  // As from wait.
  rusage usage{};

  [[nodiscard]] bool succeeded() const { return status == 0; }

  // "exited with status 3"
  [[nodiscard]] std::string describe() const;

  // Returns the exit status, or dies of the same signal, so that a shell sees what it would have seen.
  [[nodiscard]] int pass_on() const;
};

// While one exists, the signals that would end this process go to the child instead.
class Child {
 public:
  Child(const Program& program, const Environment& environment, Streams streams = {});
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();  // Kills a child that is still running.

  Ending wait();

  // May return nothing sooner.
  std::optional<Ending> wait_for(timespec timeout);

  // The last signal that was meant to end this process, or 0.
  [[nodiscard]] int interruption() const { return interruption_; }

  [[nodiscard]] pid_t pid() const { return pid_; }

 private:
  bool take_signal(timespec timeout);

  sigset_t handled_{};
  sigset_t previous_mask_{};
  pid_t pid_ = 0;
  bool running_ = false;
  int interruption_ = 0;
};

}  // namespace lock2::cli
