#pragma once

#include "tools/cli/symbols.hpp"
#include "tools/record/profile_layout.hpp"

namespace lock2::cli {

// A wait that had not ended when the recording did.
struct UnfinishedWait {
  record::ThreadId thread;
  std::uint64_t address;  // The lock's, in memory.
  record::Place lock;
  std::uint32_t process;  // As in Row.
  record::Id stack;
  record::Nanos start;
};

// The time during which a profile's recording is switched on.
class Window {
 public:
  // It starts from empty tables. If this command is killed, the program stops by itself a while after `limit`.
  Window(record::ProfileRecording& recording, double limit, bool tracing);
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window();  // Gives the tables' memory back.

  // Returns whether there is time left. For a trace, it learns the names of new threads, which may soon be gone.
  bool attend();

  // The waits of a process that has ended count only if it is `program`, and then until now.
  std::vector<UnfinishedWait> close(pid_t program, Symbols& symbols);

  [[nodiscard]] record::Nanos start() const { return start_; }
  [[nodiscard]] record::Nanos end() const { return end_; }
  [[nodiscard]] const std::map<pid_t, std::string>& names() const { return names_; }

 private:
  void empty_tables();
  void learn_name(pid_t task);

  record::ProfileRecording& recording_;
  record::Nanos start_;
  record::Nanos end_;
  std::uint64_t events_seen_ = 0;
  std::map<pid_t, std::string> names_;
};

}  // namespace lock2::cli
