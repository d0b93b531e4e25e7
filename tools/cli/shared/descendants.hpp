#pragma once

#include <algorithm>
#include <csignal>
#include <optional>
#include <vector>

namespace lock2::cli {

// All the processes that this one starts from now on, and that those start. An orphan, such as a daemon, becomes this
// process's child, so none gets out of reach.
class Descendants {
 public:
  Descendants();

  // Parents before their children.
  [[nodiscard]] std::vector<pid_t> running() const;

  void kill_all() const;

  // Whether this process had children already, such as the shell's >(tee log). They are left alone.
  [[nodiscard]] bool has_strangers() const { return !strangers_.empty(); }
  [[nodiscard]] bool is_stranger(pid_t process) const { return std::ranges::count(strangers_, process) != 0; }

 private:
  std::vector<pid_t> strangers_;
};

// A child that has ended, 0 if none has, or nothing if there is no child. It reaps nobody.
std::optional<pid_t> peek_at_children();

}  // namespace lock2::cli
