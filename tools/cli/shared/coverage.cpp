#include "tools/cli/shared/coverage.hpp"

#include <thread>

#include "tools/cli/shared/program.hpp"
#include "tools/cli/shared/signals.hpp"
#include "tools/cli/shared/text.hpp"

namespace lock2::cli {
namespace {

using record::Launch;

std::vector<const Launch*> launches_in(const record::Census& census) {
  std::vector<const Launch*> launches;
  for (record::Id id = 1; id <= census.launches.kCapacity; ++id) {
    if (const Launch* launch = census.launches.find(id)) launches.push_back(launch);
  }
  return launches;
}

// Nothing if no cause is known.
std::optional<std::string> explain(const Launch& launch) {
  const std::string path(launch.path.view());
  const std::string name = printable(path);
  switch (launch.obstacle) {
    case Launch::kSwitchedOff:
      return "the preload switched itself off in " + name + ", and left the locks to libc";
    case Launch::kOtherRecording:
      return name + " ran under another lock2 command";
    case Launch::kUnreadableLibrary:
      return name + " was started by a user, or under a root, that cannot read lock2's library";
    case Launch::kClearedEnvironment:
      return name + " was started by system or popen after LD_PRELOAD or " + record::kAddressVariable + " had changed";
    case Launch::kStray:
      return name +
             " ran without lock2's library: it was executed by a raw system call, or by a program that was not seen";
    default:
      return obstacle_to_preloading(find_program(path).value_or(path));
  }
}

// A program that is just starting has been announced but has not arrived yet, so this waits a little for it.
bool is_missing(const Launch& launch, int& patience) {
  const std::int64_t started = launch.started;
  while (launch.arrived < std::min(started, launch.started.load())) {
    if (explain(launch) || patience == 0) return true;
    --patience;
    std::this_thread::sleep_for(kLookInterval);
  }
  return false;
}

template <class Recording>
std::vector<Gap> modules_that_hide_locks(const Recording& recording, const std::string& cause) {
  std::vector<Gap> gaps;
  for (record::Id id = 1; id <= recording.common.modules.kCapacity; ++id) {
    const record::Module* module = recording.common.modules.find(id);
    if (module == nullptr || !recording.hides_locks.at(id - 1)) continue;
    const std::string_view path = module->path.view();
    gaps.push_back({std::string(record::base_name(path)), printable(path) + " links lock2's own locks, and " + cause});
  }
  return gaps;
}

}  // namespace

std::vector<Gap> unseen_programs(const record::Census& census) {
  int patience = 50;
  std::vector<Gap> gaps;
  for (const Launch* launch : launches_in(census)) {
    const bool is_known_gap = launch->obstacle == Launch::kSwitchedOff || launch->obstacle == Launch::kStray;
    if (!is_known_gap && !is_missing(*launch, patience)) continue;
    const std::string unknown = printable(launch->path.view()) +
                                " never reported: it was killed as it started, did not load lock2's library, or is in "
                                "another IPC namespace";
    gaps.push_back({std::string(record::base_name(launch->path.view())), explain(*launch).value_or(unknown)});
  }
  if (census.lost_launches != 0) {
    gaps.push_back({"", "programs of over " + grouped(census.launches.size()) + " names ran, too many to account for"});
  }
  return gaps;
}

std::optional<std::string> why_switched_off(const record::Census& census) {
  for (const Launch* launch : launches_in(census)) {
    if (launch->obstacle == Launch::kSwitchedOff) return explain(*launch);
  }
  return std::nullopt;
}

std::vector<Gap> unchecked_modules(const record::CheckRecording& recording) {
  return modules_that_hide_locks(recording, "some or all of it was compiled without -DLOCK2_CHECKED");
}

std::vector<Gap> unprofiled_modules(const record::ProfileRecording& recording) {
  return modules_that_hide_locks(recording, "does not import the profiler's hooks, as when it is linked by mold");
}

std::vector<std::string> limits_met(const record::Common& common) {
  std::vector<std::string> limits;
  const auto note = [&](std::uint64_t count, const std::string& noun) {
    if (count != 0) limits.push_back("Dropped: " + counted(count, noun) + ", because their table was full.");
  };
  note(common.lost_stacks, "stack");
  note(common.lost_modules, "module");
  return limits;
}

}  // namespace lock2::cli
