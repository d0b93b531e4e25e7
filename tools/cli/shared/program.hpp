// The user's program: where it is, and whether the loader would preload a library into it.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace lock2::cli {

using CommandLine = std::vector<std::string>;

// Why the loader would preload nothing into this executable or script, as a sentence.
std::optional<std::string> obstacle_to_preloading(std::string path);

// Where a shell would find `name`, or nothing.
std::optional<std::string> find_program(const std::string& name);

class Program {
 public:
  // Looks the first word up as a shell does, and fails if that finds nothing to execute.
  explicit Program(CommandLine words);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const CommandLine& words() const { return words_; }

  [[nodiscard]] std::optional<std::string> obstacle() const { return obstacle_to_preloading(path_); }

  // Fails if there is an obstacle.
  void require_preloadable() const;

  [[noreturn]] void fail_to_start(int error) const;

 private:
  std::string path_;
  CommandLine words_;
};

}  // namespace lock2::cli
