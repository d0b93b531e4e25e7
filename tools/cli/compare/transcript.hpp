#pragma once

#include <string>

#include "tools/cli/shared/descriptor.hpp"

namespace lock2::cli {

// Keeps what a process writes. Unlike a pipe, it never makes the writer wait.
class Transcript {
 public:
  Transcript();

  [[nodiscard]] int descriptor() const { return file_.get(); }

  // At most the last `size` bytes.
  [[nodiscard]] std::string tail(off_t size) const;

  // A new line, "SUBJECT ended with:" and the last few lines. Empty if nothing was written.
  [[nodiscard]] std::string last_words(const std::string& subject) const;

 private:
  Descriptor file_;
};

// For reading and writing.
int open_null_device();

}  // namespace lock2::cli
