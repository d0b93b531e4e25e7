// A process in another pid namespace, as in a container, knows its threads by other ids than this command does. Those
// inner ids are what its locks and its recording hold. /proc, ptrace and signals take the outer ones.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "tools/record/census.hpp"

namespace lock2::cli {

// The outer ids of a process's threads, by their inner ones.
std::map<pid_t, pid_t> threads_by_inner_id(pid_t process);

// Gives the outer ids for those in a recording, or nothing for what has ended. It reads the list of processes only
// once, so an object is good for one look.
class RecordedIds {
 public:
  // The recorded processes are `origin` and its descendants. If it is not this command, they may also be its
  // neighbours in its namespace, such as the process from which it was forked.
  explicit RecordedIds(pid_t origin = getpid()) : origin_(origin) {}

  std::optional<pid_t> process(pid_t recorded);
  std::optional<record::ThreadId> thread(record::ThreadId recorded);

 private:
  // Several namespaces can each have a process with that id.
  const std::vector<pid_t>& processes_called(pid_t recorded);
  [[nodiscard]] std::vector<pid_t> candidates() const;

  pid_t origin_;
  std::map<pid_t, std::vector<pid_t>> processes_;
  bool has_read_all_ = false;
  std::map<pid_t, std::map<pid_t, pid_t>> threads_;  // By the process's outer id.
};

}  // namespace lock2::cli
