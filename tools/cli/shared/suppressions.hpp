// The rules of --suppressions and --ignore, each "function: PATTERN", "module: PATTERN" or "lock: PATTERN".
#pragma once

#include <unordered_map>

#include "tools/cli/shared/commands.hpp"
#include "tools/cli/shared/symbols.hpp"

namespace lock2::cli {

class Suppressions {
 public:
  // Fails, naming the line, if a rule cannot be understood.
  explicit Suppressions(const ReportOptions& options);

  [[nodiscard]] bool empty() const { return rules_.empty(); }

  // Whether a rule names the lock or its module, or a function or module in the stack that took it.
  bool covers(record::Place lock, record::Id stack, Symbols& symbols);

  bool covers_module(const std::string& name);

  // A sentence for each rule that has matched nothing, and so may be mistyped.
  [[nodiscard]] std::vector<std::string> unused() const;

 private:
  enum class Kind : std::uint8_t { kFunction, kModule, kLock };

  struct Rule {
    Kind kind;
    std::string pattern;
    std::string origin;  // "FILE:3"
    bool is_used = false;
  };

  void read(const std::string& path);
  void add(std::string_view line, const std::string& origin);
  bool any_matches(Kind kind, const std::vector<std::string>& names);
  bool covers_stack(record::Id stack, Symbols& symbols);

  std::vector<Rule> rules_;
  std::unordered_map<record::Id, bool> by_stack_;
  std::map<std::pair<std::uint64_t, record::Id>, bool> by_lock_;
};

}  // namespace lock2::cli
