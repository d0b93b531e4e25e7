#include "tools/cli/shared/processes.hpp"

#include <dirent.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <memory>
#include <sstream>

#include "tools/cli/shared/failure.hpp"
#include "tools/cli/shared/text.hpp"

namespace lock2::cli {
namespace {

std::vector<pid_t> numbers_in(const std::string& path) {
  std::vector<pid_t> numbers;
  DIR* directory = opendir(path.c_str());
  if (directory == nullptr) return {};
  while (const dirent* entry = readdir(directory)) {
    if (const int number = std::atoi(entry->d_name); number > 0) numbers.push_back(number);
  }
  closedir(directory);
  std::sort(numbers.begin(), numbers.end());
  return numbers;
}

}  // namespace

std::optional<std::string> status_field(pid_t task, const std::string& name) {
  std::ifstream file(format("/proc/%d/status", task));
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(name + ":")) return line.substr(line.rfind('\t') + 1);
  }
  return std::nullopt;
}

std::vector<pid_t> all_processes() { return numbers_in("/proc"); }

pid_t inner_id(pid_t task) { return std::stoi(status_field(task, "NSpid").value_or("0")); }

std::optional<TaskStatus> status_of(pid_t task) {
  // The file of the whole process would add up the times of all its threads.
  std::ifstream file(format("/proc/%d/task/%d/stat", task, task));
  std::string text;
  std::getline(file, text, '\0');
  const std::size_t open = text.find('(');
  const std::size_t close = text.rfind(')');
  if (open == std::string::npos || close == std::string::npos) return std::nullopt;
  TaskStatus status{text.substr(open + 1, close - open - 1), '?', 0};
  std::istringstream fields(text.substr(close + 1));
  const auto skip = [&](int count) {
    for (std::string field; count != 0; --count) fields >> field;
  };
  constexpr unsigned kForkedWithoutExec = 0x40;
  unsigned flags = 0;
  fields >> status.state >> status.parent;
  skip(4);
  fields >> flags;
  skip(10);
  fields >> status.threads;
  status.has_executed = (flags & kForkedWithoutExec) == 0;
  return status;
}

std::vector<pid_t> threads_of(pid_t process) {
  std::vector<pid_t> threads = numbers_in(format("/proc/%d/task", process));
  const std::optional<TaskStatus> first = status_of(process);
  if (!first || first->has_ended()) std::erase(threads, process);
  return threads;
}

pid_t living_thread(pid_t process) {
  const std::vector<pid_t> threads = threads_of(process);
  return threads.empty() ? process : threads[0];
}

pid_t process_of(pid_t thread) {
  const pid_t process = std::stoi(status_field(thread, "Tgid").value_or("0"));
  if (threads_of(process).empty()) throw Failure(format("there is no process %d", thread));
  return process;
}

// A process that is reaped while its file is read shows no handlers, so it has to be there afterwards too.
std::optional<bool> catches_signal(pid_t process, int signal) {
  const std::optional<std::string> mask = status_field(process, "SigCgt");
  if (!mask || !status_of(process)) return std::nullopt;
  return (std::stoull(*mask, nullptr, 16) >> (signal - 1) & 1) != 0;
}

std::uint64_t robust_list_of(pid_t thread) {
  std::uintptr_t head = 0;
  std::size_t size = 0;
  return syscall(SYS_get_robust_list, thread, &head, &size) == 0 ? head : 0;
}

std::vector<pid_t> lineage_of(pid_t process) {
  std::vector<pid_t> lineage;
  for (; process != 0; process = status_of(process).value_or(TaskStatus{}).parent) lineage.push_back(process);
  return lineage;
}

std::vector<pid_t> descendants_of(pid_t process, const std::vector<pid_t>& except) {
  std::map<pid_t, std::vector<pid_t>> children;
  for (const pid_t pid : all_processes()) {
    const std::optional<TaskStatus> status = status_of(pid);
    if (!status || (status->has_ended() && threads_of(pid).empty())) continue;
    if (std::find(except.begin(), except.end(), pid) == except.end()) children[status->parent].push_back(pid);
  }
  std::vector<pid_t> found = std::move(children[process]);
  for (std::size_t index = 0; index < found.size(); ++index) {
    const std::vector<pid_t> next = std::move(children[found[index]]);
    found.insert(found.end(), next.begin(), next.end());
  }
  return found;
}

std::optional<std::vector<int>> segments_of(pid_t process) {
  std::ifstream maps(format("/proc/%d/maps", living_thread(process)));
  if (!maps) return std::nullopt;
  std::vector<int> segments;
  for (std::string line; std::getline(maps, line);) {
    if (!line.ends_with(" /SYSV00000000 (deleted)")) continue;
    std::string skipped;
    std::istringstream(line) >> skipped >> skipped >> skipped >> skipped >> segments.emplace_back();
  }
  return segments;
}

std::string describe_task(pid_t task) {
  const std::optional<TaskStatus> status = status_of(task);
  return std::to_string(task) + (status ? " (" + printable(status->name) + ")" : "");
}

std::string describe_processes(const std::vector<pid_t>& processes) {
  constexpr std::size_t kNamed = 5;
  std::string text = grouped(processes.size()) + (processes.size() == 1 ? " process" : " processes");
  for (std::size_t index = 0; index < std::min(processes.size(), kNamed); ++index) {
    text += (index == 0 ? ": " : ", ") + describe_task(processes[index]);
  }
  return text + (processes.size() > kNamed ? " and others" : "");
}

}  // namespace lock2::cli
