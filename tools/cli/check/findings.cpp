#include "tools/cli/check/findings.hpp"

namespace lock2::cli {

const Finding* Findings::add(Finding::Kind kind, const Cycle& cycle) {
  if (cycle.empty() || count(kind) == kMost) return nullptr;
  Stacks stacks;
  for (const record::Ordering& ordering : cycle) stacks.emplace(ordering.held.stack, ordering.wanted.stack);
  if (!seen_.at(kind).insert(stacks).second) return nullptr;
  if (cycle.size() <= Finding::kMostLinks) return &all_.emplace_back(Finding{kind, cycle.size(), cycle});
  constexpr std::ptrdiff_t kHalf = Finding::kMostLinks / 2;
  Cycle ends(cycle.begin(), cycle.begin() + kHalf);
  ends.insert(ends.end(), cycle.end() - kHalf, cycle.end());
  return &all_.emplace_back(Finding{kind, cycle.size(), ends});
}

std::string name_of_lock(const Wait& wait, Symbols& symbols) {
  if (wait.kind == Wait::kLoaderLock) return "the loader's lock";
  return wait.lock != 0 ? symbols.name_lock(record::Place{wait.lock}) : "a lock";
}

}  // namespace lock2::cli
