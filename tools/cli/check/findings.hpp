// What lock2 check has found, and its two written forms.
#pragma once

#include <set>

#include "tools/cli/check/lock_order.hpp"
#include "tools/cli/shared/snapshot.hpp"
#include "tools/cli/shared/subject.hpp"

namespace lock2::cli {

struct Finding {
  enum Kind : std::uint8_t { kInversion, kNestedRead, kDeadlock };

  // A longer ring keeps the first and last halves of this many.
  static constexpr std::size_t kMostLinks = 8;

  Kind kind;
  std::size_t length;
  Cycle links;
};

class Findings {
 public:
  // Findings kept of each kind. Beyond that, the report says "at least".
  static constexpr std::size_t kMost = 100;

  // Null if there are too many, or it is not new: the same stacks with other locks are the same finding.
  const Finding* add(Finding::Kind kind, const Cycle& cycle);

  [[nodiscard]] const std::vector<Finding>& all() const { return all_; }
  [[nodiscard]] std::size_t count(Finding::Kind kind) const { return seen_.at(kind).size(); }

 private:
  using Stacks = std::set<std::pair<record::Id, record::Id>>;

  std::vector<Finding> all_;
  std::array<std::set<Stacks>, 3> seen_;
};

struct CheckResult {
  Subject subject;
  Findings findings;
  std::size_t suppressed = 0;
  std::vector<Snapshot> snapshots;
  std::vector<pid_t> ring;        // Threads that snapshots showed to be deadlocked.
  std::vector<pid_t> hung;        // Processes that have no such ring, but no thread that can go on.
  bool saw_orders = true;         // Not with --pid.
  std::vector<std::string> gaps;  // What it could not see, in sentences.
  std::vector<std::string> notes;
  int status = 0;

  [[nodiscard]] bool has_deadlock() const { return !ring.empty() || findings.count(Finding::kDeadlock) != 0; }
  [[nodiscard]] bool found_something() const { return has_deadlock() || !hung.empty() || !findings.all().empty(); }
};

std::string to_text(const Finding& finding, Symbols& symbols, unsigned depth);
std::string to_text(const Snapshot& snapshot, Symbols& symbols, unsigned depth);

// The summary at the end. The findings and snapshots before it are written as they come.
std::string conclusion(const CheckResult& result);

std::string to_json(const CheckResult& result, Symbols& symbols);

// "apples", "the loader's lock" or "a lock".
std::string name_of_lock(const Wait& wait, Symbols& symbols);

}  // namespace lock2::cli
