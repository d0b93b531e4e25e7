#include "tools/cli/shared/strays.hpp"

#include "tools/cli/shared/processes.hpp"

namespace lock2::cli {
namespace {

// The name of the process, if it has executed a program that has not set the mark. One that has never slept or started
// a thread may still be loading, and is left for a later look.
std::optional<std::string> name_if_unmarked(pid_t process) {
  const std::optional<TaskStatus> status = status_of(process);
  if (!status || !status->has_executed) return std::nullopt;
  const bool has_loaded = status->state == 'S' || status->has_ended() || status->threads > 1;
  if (!has_loaded || catches_signal(process, record::kMarkSignal).value_or(true)) return std::nullopt;
  return status->name;
}

// Whether the census already has it as missing. The kernel keeps only the start of a program's name.
bool is_listed(const record::Census& census, const std::string& name) {
  constexpr std::size_t kKept = 15;
  for (record::Id id = 1; id <= census.launches.kCapacity; ++id) {
    const record::Launch* launch = census.launches.find(id);
    if (launch == nullptr || (launch->arrived >= launch->started && launch->obstacle != record::Launch::kStray))
      continue;
    if (record::base_name(launch->path.view()).substr(0, kKept) == name) return true;
  }
  return false;
}

}  // namespace

// The process is looked at again at the end, since it may have arrived or executed another program meanwhile.
void announce_if_stray(record::Census& census, pid_t process) {
  const std::optional<std::string> name = name_if_unmarked(process);
  if (!name || is_listed(census, *name) || name_if_unmarked(process) != name) return;
  record::Launch* launch = census.announce(name->c_str());
  if (launch != nullptr) launch->obstacle = record::Launch::kStray;
}

}  // namespace lock2::cli
