#include "tools/cli/findings.hpp"

#include <cinttypes>

#include "tools/cli/text.hpp"

namespace lock2::cli {
namespace {

constexpr std::size_t kMostInversions = 100;

const char* mode_of(const record::Acquisition& acquisition) {
  if (!acquisition.is_rwlock) return "";
  return acquisition.shared ? " for reading" : " for writing";
}

}  // namespace

void Findings::add_inversion(const Cycle& cycle) {
  if (inversions_.size() == kMostInversions) return;
  std::set<std::pair<record::Id, record::Id>> stacks;
  for (const record::Ordering& ordering : cycle) stacks.emplace(ordering.held.stack, ordering.wanted.stack);
  if (!inversions_.insert(stacks).second) return;
  output_.write(format("lock2 check: lock-order inversion in process %d\n", cycle[0].process.pid) +
                describe(cycle, "held", "and asked for"));
}

void Findings::add_deadlock(const Cycle& cycle) {
  deadlocked_ = true;
  output_.write(format("lock2 check: deadlock of %s in process %d\n", counted(cycle.size(), "thread").c_str(),
                       cycle[0].process.pid) +
                describe(cycle, "holds", "and waits for"));
}

std::string Findings::summary() const {
  const std::string inversions =
      inversions_.empty() ? "no lock-order inversion" : counted(inversions_.size(), "lock-order inversion");
  return (inversions_.size() == kMostInversions ? "at least " : "") + inversions +
         (deadlocked_ ? " and a deadlock" : " and no deadlock");
}

std::string Findings::describe(const Cycle& cycle, const char* holding, const char* wanting) {
  constexpr unsigned kIndent = 6;
  const auto line = [&](const char* verb, const record::Acquisition& acquisition) {
    const record::Place lock = acquisition.lock;
    // The stack is right below, and locks taken by one call need telling apart.
    const std::string name =
        lock.module() != 0 ? symbols_.name_lock(lock, 0) : format("the lock at %#" PRIx64, lock.address());
    return format("%s %s%s\n", verb, name.c_str(), mode_of(acquisition)) +
           symbols_.describe(acquisition.stack, depth_, kIndent);
  };
  std::string text;
  for (const record::Ordering& ordering : cycle) {
    text += format("\n  Thread %d ", ordering.thread);
    text += ordering.held.lock.bits != 0 ? line(holding, ordering.held) : "keeps new readers out";
    text += (ordering.held.lock.bits != 0 ? "  " : " ") + line(wanting, ordering.wanted);
  }
  return text + "\n";
}

}  // namespace lock2::cli
