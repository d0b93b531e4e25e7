#include "tools/cli/shared/thread_ids.hpp"

#include <filesystem>
#include <utility>

#include "tools/cli/shared/processes.hpp"
#include "tools/cli/shared/text.hpp"

namespace lock2::cli {
namespace {

// Empty if the caller may not know.
std::filesystem::path namespace_of(pid_t process) {
  std::error_code unknown;
  return std::filesystem::read_symlink(format("/proc/%d/ns/pid", process), unknown);
}

}  // namespace

std::map<pid_t, pid_t> threads_by_inner_id(pid_t process) {
  std::map<pid_t, pid_t> threads;
  for (const pid_t thread : threads_of(process)) threads[inner_id(thread)] = thread;
  threads.erase(0);
  return threads;
}

std::optional<pid_t> RecordedIds::process(pid_t recorded) {
  const std::vector<pid_t>& found = processes_called(recorded);
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

std::optional<record::ThreadId> RecordedIds::thread(record::ThreadId recorded) {
  for (const pid_t process : processes_called(recorded.pid)) {
    if (process == recorded.pid && recorded.is_alive()) return recorded;
    const auto [threads, is_new] = threads_.try_emplace(process);
    if (is_new) threads->second = threads_by_inner_id(process);
    if (threads->second.contains(recorded.tid)) return record::ThreadId{process, threads->second[recorded.tid]};
  }
  return std::nullopt;
}

// Most often the two ids are the same, which can be confirmed without reading all of /proc.
const std::vector<pid_t>& RecordedIds::processes_called(pid_t recorded) {
  if (processes_.contains(recorded)) return processes_[recorded];
  if (std::ranges::count(lineage_of(recorded), origin_) != 0 && inner_id(recorded) == recorded) {
    return processes_[recorded] = {recorded};
  }
  if (!std::exchange(has_read_all_, true)) {
    for (const pid_t process : candidates()) processes_[inner_id(process)].push_back(process);
  }
  return processes_[recorded];
}

std::vector<pid_t> RecordedIds::candidates() const {
  std::vector<pid_t> found = descendants_of(origin_);
  if (origin_ == getpid()) return found;
  const std::filesystem::path home = namespace_of(origin_);
  for (const pid_t process : all_processes()) {
    if (!home.empty() && namespace_of(process) == home) found.push_back(process);
  }
  return found;
}

}  // namespace lock2::cli
