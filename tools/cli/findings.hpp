// Writes what lock2 check finds, as it finds it.
#pragma once

#include <set>

#include "tools/cli/lock_order.hpp"
#include "tools/cli/output.hpp"
#include "tools/cli/symbols.hpp"

namespace lock2::cli {

class Findings {
 public:
  Findings(const record::Common& recording, Output& output, unsigned depth)
      : symbols_(recording), output_(output), depth_(depth) {}

  // The same stacks with other locks are the same inversion.
  void add_inversion(const Cycle& cycle);
  void add_deadlock(const Cycle& cycle);

  [[nodiscard]] bool any() const { return deadlocked_ || !inversions_.empty(); }

  // "1 lock-order inversion and no deadlock"
  [[nodiscard]] std::string summary() const;

 private:
  std::string describe(const Cycle& cycle, const char* holding, const char* wanting);

  Symbols symbols_;
  Output& output_;
  unsigned depth_;
  std::set<std::set<std::pair<record::Id, record::Id>>> inversions_;
  bool deadlocked_ = false;
};

}  // namespace lock2::cli
