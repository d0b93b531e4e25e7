// What the kernel says of a thread that sleeps on a futex. None of this stops the thread.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace lock2::cli {

struct SystemCall {
  long number;  // Negative if it is not known.
  std::array<std::uint64_t, 6> arguments;
};

// Nothing if the thread is running, or the caller may not know.
std::optional<SystemCall> system_call_of(pid_t thread);

struct Futex {
  std::uint64_t address;
  std::uint32_t value;
  bool has_timeout;
  bool is_private;  // By its flag.
};

std::optional<Futex> futex_wait_in(const std::optional<SystemCall>& call);

// The memory that a process may have in common with others.
class SharedMappings {
 public:
  explicit SharedMappings(pid_t process);

  // The flag alone does not tell: a join and std::future leave it out, although their words are the process's own.
  [[nodiscard]] bool let_others_wake(const Futex& futex) const;

 private:
  std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges_;
};

}  // namespace lock2::cli
