#pragma once

#include <chrono>
#include <csignal>
#include <optional>

namespace lock2::cli {

// How often the command attends to a program that it records.
inline constexpr std::chrono::milliseconds kLookInterval{10};

// Whether it asks for an end. Many servers take the others as an order to reload.
inline bool asks_to_stop(int signal) { return signal == SIGINT || signal == SIGTERM || signal == SIGQUIT; }

// While one exists, SIGCHLD and the signals that would end this process wait to be taken. Those left are dropped, so
// that the Ctrl-C that ended the program does not end the report.
class Signals {
 public:
  Signals();
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals();

  std::optional<siginfo_t> take(std::chrono::nanoseconds timeout);

  [[nodiscard]] const sigset_t& previous_mask() const { return previous_mask_; }

 private:
  sigset_t handled_{};
  sigset_t previous_mask_{};
};

}  // namespace lock2::cli
