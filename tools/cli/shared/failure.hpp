#pragma once

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <string>

namespace lock2::cli {

// The command's own exit statuses. The last four are those of env(1) and timeout(1).
inline constexpr int kRunFailed = 1;
inline constexpr int kFinding = 66;
inline constexpr int kNotAllSeen = 67;
inline constexpr int kTimedOut = 124;
inline constexpr int kOwnError = 125;
inline constexpr int kCannotExecute = 126;
inline constexpr int kNotFound = 127;

// Ends the command with one line on standard error.
class Failure : public std::runtime_error {
 public:
  explicit Failure(const std::string& message, int status = kOwnError) : runtime_error(message), status_(status) {}

  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

[[noreturn]] inline void fail_with_errno(const std::string& what) { throw Failure(what + ": " + std::strerror(errno)); }

}  // namespace lock2::cli
