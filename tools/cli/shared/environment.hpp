#pragma once

#include <string>
#include <vector>

namespace lock2::cli {

// The variables that a program starts with: at first this process's, less any preloaded library of lock2's.
class Environment {
 public:
  Environment();

  // Puts one of lock2's libraries after the other preloads, which may wrap the lock calls and pass them on. Fails if it
  // is not where this command was built or installed.
  Environment& preload(const std::string& library);

  // An empty value removes the variable.
  Environment& set(const std::string& name, const std::string& value);

  [[nodiscard]] const std::vector<std::string>& entries() const { return entries_; }

 private:
  [[nodiscard]] std::string get(const std::string& name) const;

  std::vector<std::string> entries_;
};

}  // namespace lock2::cli
