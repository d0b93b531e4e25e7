#include "tools/cli/check/findings.hpp"

namespace lock2::cli {
namespace {

constexpr unsigned kIndent = 6;

const char* mode_of(const record::Acquisition& acquisition) {
  if (!acquisition.is_rwlock) return "";
  const record::Mode mode = once_granted(acquisition.mode);
  if (mode == record::Mode::kUpgradable) return " for upgradable reading";
  return mode == record::Mode::kRead ? " for reading" : " for writing";
}

std::string headline(const Finding& finding) {
  const int pid = finding.links[0].process.pid;
  if (finding.kind == Finding::kDeadlock) {
    return format("deadlock of %s in process %d", counted(finding.length, "thread").c_str(), pid);
  }
  if (finding.kind == Finding::kInversion) return format("lock-order inversion in process %d", pid);
  return format("nested read in process %d: a writer that comes between the two would hang both threads", pid);
}

std::string tally(const Findings& findings, Finding::Kind kind, const std::string& noun) {
  const std::size_t count = findings.count(kind);
  return count == 0 ? "no " + noun : (count == Findings::kMost ? "at least " : "") + counted(count, noun);
}

class SnapshotWriter {
 public:
  SnapshotWriter(const Snapshot& snapshot, Symbols& symbols, unsigned depth)
      : snapshot_(snapshot), symbols_(symbols), depth_(depth) {}

  // Threads that wait for the same thing in the same place share an entry. Those that somebody holds up come first.
  std::string write() {
    std::map<std::pair<Wait, std::string>, std::vector<pid_t>> groups;
    std::size_t blocked = 0;
    for (const auto& [id, thread] : snapshot_.threads) {
      if (thread.wait.kind == Wait::kRunning) continue;
      Wait shown = thread.wait;
      shown.is_forever = false;
      groups[{shown, lines(thread.stack)}].push_back(id);
      ++blocked;
    }
    std::string text =
        format("lock2 check: %s of %s blocked in process %d (%s)\n", grouped(blocked).c_str(),
               counted(snapshot_.threads.size(), "thread").c_str(), snapshot_.pid, printable(snapshot_.name).c_str());
    for (const auto& [key, ids] : groups) text += entry(ids, key.first, key.second);
    return text + "\n";
  }

 private:
  std::string entry(const std::vector<pid_t>& ids, const Wait& wait, const std::string& stack) {
    constexpr std::size_t kMostHolders = 4;
    std::string text = ids.size() == 1 ? "\n  Thread " + name(ids[0]) + " is "
                                       : "\n  " + counted(ids.size(), "thread") + " (" + ranges(ids) + ") are ";
    text += doing(wait) + "\n" + stack;
    if (wait.is_for_a_lock() && wait.holders.empty()) text += "    Its holder is not known.\n";
    for (std::size_t index = 0; index < std::min(wait.holders.size(), kMostHolders); ++index) {
      text += obstacle(wait, wait.holders[index]);
    }
    if (wait.holders.size() <= kMostHolders) return text;
    return text + "    It has " + counted(wait.holders.size() - kMostHolders, "more reader") + ".\n";
  }

  std::string obstacle(const Wait& wait, const Holder& holder) {
    std::string text = "    Thread " + (holder.has_ended ? std::to_string(holder.thread) : name(holder.thread));
    if (wait.is_for_a_lock()) {
      text += holder.took_at != 0 ? " holds it, took it in\n" + lines(holder.took_at) + "    and" : " holds it, and";
    }
    const auto found = snapshot_.threads.find(holder.thread);
    if (holder.has_ended || found == snapshot_.threads.end()) return text + " has ended.\n";
    return text + " is " + doing(found->second.wait) + "\n" + lines(found->second.stack);
  }

  std::string doing(const Wait& wait) {
    if (wait.is_for_a_lock()) return "waiting for " + name_of_lock(wait, symbols_);
    if (wait.kind == Wait::kThread) return format("waiting for thread %d to end", wait.holders[0].thread);
    if (wait.kind == Wait::kCondition) return "waiting for a condition";
    if (wait.kind == Wait::kUnclear) return "waiting for a lock or a condition";
    return wait.kind == Wait::kRunning ? "running in" : "blocked in";
  }

  [[nodiscard]] std::string name(pid_t id) const {
    const auto found = snapshot_.threads.find(id);
    const bool has_own = found != snapshot_.threads.end() && found->second.name != snapshot_.name;
    return std::to_string(id) + (has_own ? " (" + printable(found->second.name) + ")" : "");
  }

  std::string lines(record::Id stack) { return symbols_.describe(stack, depth_, kIndent); }

  const Snapshot& snapshot_;
  Symbols& symbols_;
  unsigned depth_;
};

}  // namespace

std::string to_text(const Finding& finding, Symbols& symbols, unsigned depth) {
  const bool is_now = finding.kind == Finding::kDeadlock;
  // The stack is right below, and locks taken by one call need telling apart.
  const auto line = [&](const char* verb, const record::Acquisition& acquisition) {
    return format("%s %s%s\n", verb, symbols.name_lock(acquisition.lock).c_str(), mode_of(acquisition)) +
           symbols.describe(acquisition.stack, depth, kIndent);
  };
  std::string text = "lock2 check: " + headline(finding) + "\n";
  for (std::size_t index = 0; index < finding.links.size(); ++index) {
    if (finding.length > finding.links.size() && index == Finding::kMostLinks / 2) {
      text += "\n  The ring has " + grouped(finding.length) +
              " links. Not shown: " + grouped(finding.length - finding.links.size()) + " here.\n";
    }
    const record::Ordering& link = finding.links[index];
    text += format("\n  Thread %d ", link.thread);
    text += link.held.lock.bits != 0 ? line(is_now ? "holds" : "held", link.held) + "  "
                                     : (is_now ? "keeps new readers out " : "kept new readers out ");
    text += line(is_now ? "and waits for" : "and asked for", link.wanted);
  }
  return text + "\n";
}

std::string to_text(const Snapshot& snapshot, Symbols& symbols, unsigned depth) {
  return SnapshotWriter(snapshot, symbols, depth).write();
}

std::string conclusion(const CheckResult& result) {
  const Findings& findings = result.findings;
  std::string text;
  if (result.saw_orders) {
    text = tally(findings, Finding::kInversion, "lock-order inversion");
    if (findings.count(Finding::kNestedRead) != 0) text += ", " + tally(findings, Finding::kNestedRead, "nested read");
    text += " and ";
  }
  const bool has_ring = result.has_deadlock();
  if (has_ring || result.hung.empty()) text += has_ring ? "a deadlock" : "no deadlock";
  if (!result.ring.empty()) text += (result.ring.size() == 1 ? " of thread " : " of threads ") + ranges(result.ring);
  if (!result.hung.empty()) {
    text += std::string(has_ring ? " and " : "") +
            (result.hung.size() == 1 ? "a hang of process " : "a hang of processes ") + ranges(result.hung);
  }
  if (!result.gaps.empty() && !result.found_something()) text = "incomplete, with no finding in what could be seen";
  text = "lock2 check: " + text + "; " + result.subject.description + ".\n";
  if (!result.hung.empty())
    text += "In a hang, every thread waits with no timeout, and none is left to wake the others.\n";
  text += as_lines(result.gaps);
  if (result.suppressed != 0) text += "Suppressed: " + counted(result.suppressed, "finding") + ".\n";
  return text + as_lines(result.notes);
}

}  // namespace lock2::cli
