#pragma once

#include "tools/cli/check/findings.hpp"
#include "tools/cli/shared/suppressions.hpp"

namespace lock2::cli {

// Turns the messages of a recorded program into findings.
class Checker {
 public:
  using Sink = std::function<void(Finding::Kind, const Cycle&)>;

  Checker(record::CheckRecording& recording, Suppressions& suppressions, Symbols& symbols, Sink sink);

  // Oldest first. Returns how many there were.
  std::uint32_t read_mailbox();

  [[nodiscard]] std::size_t suppressed() const { return suppressed_.all().size(); }

  // What could not be seen, and the limits that were met, in sentences.
  std::vector<std::string> gaps();

 private:
  void read(const record::Message& message);
  void note_process_shared(const record::Ordering& ordering);
  bool is_suppressed(const record::Acquisition& acquisition);
  bool is_suppressed(const record::Ordering& ordering);

  record::CheckRecording& recording_;
  Suppressions& suppressions_;
  Symbols& symbols_;
  Sink sink_;
  LockOrder order_;            // Without the suppressed orderings, so that a known ring cannot hide another.
  LockOrder with_suppressed_;  // Only for counting them.
  Findings suppressed_;
  std::size_t undecided_ = 0;
  std::map<std::uint32_t, record::Acquisition> held_shared_;  // By process: a process-shared lock held during a wait.
  std::set<std::uint32_t> wanted_shared_;  // The processes that asked for one while they held a lock.
  std::map<record::Message::Kind, std::pair<std::size_t, record::Acquisition>> unfollowed_;  // A count, and the first.
};

}  // namespace lock2::cli
