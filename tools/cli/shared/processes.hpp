// What /proc says about other processes.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace lock2::cli {

struct TaskStatus {
  std::string name;
  char state;  // As in ps.
  pid_t parent;
  bool has_executed = false;  // Since it was forked.
  int threads = 0;

  [[nodiscard]] bool has_ended() const { return state == 'Z' || state == 'X'; }
};

// Of a process or a thread. Nothing if there is none.
std::optional<TaskStatus> status_of(pid_t task);

// The last word of that line of /proc/TASK/status, or nothing.
std::optional<std::string> status_field(pid_t task, const std::string& name);

std::vector<pid_t> all_processes();

// Those that have not ended, in order. The first may have, while the others run on.
std::vector<pid_t> threads_of(pid_t process);

// The id that it has in its own pid namespace.
pid_t inner_id(pid_t task);

// The one to ask about the process's memory, since the first thread has none once it has ended.
pid_t living_thread(pid_t process);

// The process that a thread belongs to. Fails if there is none.
pid_t process_of(pid_t thread);

// Whether it has a handler for that signal. Nothing if there is no such process.
std::optional<bool> catches_signal(pid_t process, int signal);

// The address at which a thread has registered its list of robust mutexes. 0 if there is none, or it may not be known.
std::uint64_t robust_list_of(pid_t thread);

// The process, its parent, and so on up.
std::vector<pid_t> lineage_of(pid_t process);

// Parents before their children. It leaves out the processes that have ended, and `except` with all below them.
std::vector<pid_t> descendants_of(pid_t process, const std::vector<pid_t>& except = {});

// The ids of the System V segments that it has attached. Nothing, with errno set, if the caller may not know.
std::optional<std::vector<int>> segments_of(pid_t process);

// "123 (redis-server)"
std::string describe_task(pid_t task);

// "2 processes: 123 (nginx), 124 (nginx)", with at most a few named.
std::string describe_processes(const std::vector<pid_t>& processes);

}  // namespace lock2::cli
