#include "tools/cli/shared/futex_wait.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "lib/preload/endless_wait.hpp"
#include "tools/cli/shared/processes.hpp"
#include "tools/cli/shared/text.hpp"

namespace lock2::cli {

std::optional<SystemCall> system_call_of(pid_t thread) {
  std::ifstream file(format("/proc/%d/syscall", thread));
  SystemCall call{};
  file >> call.number >> std::hex;
  for (std::uint64_t& argument : call.arguments) file >> argument;
  return file ? std::optional(call) : std::nullopt;
}

// A call with a timeout that was stopped once goes on as restart_syscall, with its arguments still in their registers.
std::optional<Futex> futex_wait_in(const std::optional<SystemCall>& call) {
  if (!call) return {};
  const auto& [address, operation, value, timeout, unused, bitset] = call->arguments;
  const bool may_be_timed_wait = timeout != 0 && (call->number < 0 || call->number == SYS_restart_syscall);
  if (call->number != SYS_futex && !may_be_timed_wait) return {};
  const int command = static_cast<int>(operation) & FUTEX_CMD_MASK;
  if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET && command != FUTEX_LOCK_PI) return {};
  const bool is_endless = timeout == 0 || (command == FUTEX_WAIT_BITSET && bitset == preload::kEndlessWait);
  return Futex{address, static_cast<std::uint32_t>(value), !is_endless, (operation & FUTEX_PRIVATE_FLAG) != 0};
}

SharedMappings::SharedMappings(pid_t process) {
  std::ifstream maps(format("/proc/%d/maps", living_thread(process)));
  for (std::string line; std::getline(maps, line);) {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    char dash = 0;
    std::string permissions;
    std::istringstream(line) >> std::hex >> start >> dash >> end >> permissions;
    if (permissions.ends_with('s')) ranges_.emplace_back(start, end);
  }
}

bool SharedMappings::let_others_wake(const Futex& futex) const {
  return !futex.is_private && std::ranges::any_of(ranges_, [&](const auto& range) {
    return range.first <= futex.address && futex.address < range.second;
  });
}

}  // namespace lock2::cli
