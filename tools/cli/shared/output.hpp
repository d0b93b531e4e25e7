#pragma once

#include <string>

#include "tools/cli/shared/descriptor.hpp"

namespace lock2::cli {

// Where a report goes. It is opened before the program runs, so that a bad path costs no run, but a file keeps its
// old contents until there is something to write.
class Output {
 public:
  // With no path, it is `stream`. "-" is standard output.
  explicit Output(const std::string& path, int stream = STDERR_FILENO);

  void write(const std::string& text);

  [[nodiscard]] bool is_same_file(const Output& other) const;

 private:
  std::string name_;
  Descriptor file_;
  bool must_truncate_;
};

}  // namespace lock2::cli
