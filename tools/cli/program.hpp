// The user's program: where it is, and whether the loader would preload a library into it.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace lock2::cli {

using CommandLine = std::vector<std::string>;

class Program {
 public:
  // Looks the first word up as a shell does, and fails if that finds nothing to execute.
  explicit Program(CommandLine words);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const CommandLine& words() const { return words_; }

  // Why it cannot be preloaded, as a sentence.
  [[nodiscard]] std::optional<std::string> obstacle() const;

  // Fails if there is an obstacle.
  void require_preloadable() const;

  [[noreturn]] void fail_to_start(int error) const;

 private:
  CommandLine words_;
  std::string path_;
};

}  // namespace lock2::cli
