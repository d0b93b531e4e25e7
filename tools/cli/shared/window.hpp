#pragma once

#include "tools/cli/shared/clock.hpp"
#include "tools/cli/shared/symbols.hpp"
#include "tools/cli/shared/thread_ids.hpp"
#include "tools/record/profile_layout.hpp"

namespace lock2::cli {

// A wait that was still open when the recording ended, or its process did.
struct UnfinishedWait {
  record::ThreadId thread;
  std::uint64_t address;  // The lock's, in memory.
  record::Place lock;
  std::uint32_t process;  // As in Row.
  record::Id stack;
  record::Nanos start;
  record::Nanos end;
  record::WaitKind kind;
};

// The time during which a profile's recording is switched on.
class Window {
 public:
  // It starts from empty tables. If this command is killed, the program stops by itself a while after `limit`.
  // `origin` is the process that the command has attached to, if it did not start the program.
  Window(record::ProfileRecording& recording, double limit, bool tracing, pid_t origin = getpid());
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window();  // Gives the tables' memory back.

  // Returns whether there is time left. It notes what will soon be lost: the names of new threads, and when a waiting
  // thread ended.
  bool attend();

  // Stops the recording.
  std::vector<UnfinishedWait> close(Symbols& symbols);

  [[nodiscard]] record::Nanos start() const { return start_; }
  [[nodiscard]] record::Nanos end() const { return end_; }
  [[nodiscard]] const std::map<pid_t, std::string>& names() const { return names_; }

 private:
  void empty_tables();
  void learn_names(record::ThreadId thread, RecordedIds& ids);
  void note_ended_threads(record::Nanos time);

  record::ProfileRecording& recording_;
  pid_t origin_;
  record::Nanos start_;
  record::Nanos end_;
  std::uint64_t events_seen_ = 0;
  Pace search_for_ended_threads_;
  std::map<const record::OpenWait*, record::Nanos> found_ended_at_;
  std::map<pid_t, std::string> names_;  // By the ids in the recording.
};

}  // namespace lock2::cli
