#include <sys/wait.h>

#include <thread>
#include <utility>

#include "tools/cli/check/checker.hpp"
#include "tools/cli/check/deadlock.hpp"
#include "tools/cli/check/hang.hpp"
#include "tools/cli/shared/clock.hpp"
#include "tools/cli/shared/coverage.hpp"
#include "tools/cli/shared/failure.hpp"
#include "tools/cli/shared/family.hpp"
#include "tools/cli/shared/output.hpp"

namespace lock2::cli {
namespace {

using record::CheckRecording;

// Text is written as it comes, and JSON at the end.
class Report {
 public:
  Report(Output& output, const ReportOptions& options, record::Common& tables)
      : output_(output), options_(options), tables_(tables), symbols_(tables) {}

  void add(Finding::Kind kind, const Cycle& cycle) {
    const Finding* finding = result.findings.add(kind, cycle);
    if (finding != nullptr && !options_.json) output_.write(to_text(*finding, symbols_, options_.depth));
  }

  void list_threads(const std::vector<pid_t>& processes, Evidence evidence) {
    // Records have only inner ids, so they are of no use for processes of two namespaces that have the same one.
    std::multiset<pid_t> inner_ids;
    for (const pid_t process : processes) inner_ids.insert(inner_id(process));
    const auto look_at = [&](pid_t process) {
      return take_snapshot(process, inner_ids.count(inner_id(process)) > 1 ? Evidence{} : evidence, tables_, symbols_);
    };
    std::vector<Snapshot> without_deadlock;
    for (const pid_t process : processes) {
      const Snapshot& snapshot = result.snapshots.emplace_back(look_at(process));
      if (!options_.json) output_.write(to_text(snapshot, symbols_, options_.depth));
      if (!confirm_ring(snapshot, look_at)) without_deadlock.push_back(snapshot);
    }
    for (const pid_t process : find_hangs(std::move(without_deadlock), look_at)) result.hung.push_back(process);
  }

  // `otherwise` is the status if it has found nothing and missed nothing.
  void finish(int otherwise) {
    result.status = result.gaps.empty() || otherwise == kOwnError ? otherwise : kNotAllSeen;
    if (result.found_something()) result.status = kFinding;
    output_.write(options_.json ? to_json(result, symbols_) : conclusion(result));
  }

  Symbols& symbols() { return symbols_; }

  CheckResult result;

 private:
  // The threads are looked at one by one, so a ring counts only if the same waits are there later.
  bool confirm_ring(const Snapshot& snapshot, const std::function<Snapshot(pid_t)>& look_again) {
    const std::vector<pid_t> ring = snapshot.ring();
    if (ring.empty()) return false;
    for (int look = 0; look < kLaterLooks; ++look) {
      std::this_thread::sleep_for(ring.size() == 1 && look == 0 ? kRelockPatience : kTimeBetweenLooks);
      Snapshot later = look_again(snapshot.pid);
      const auto is_unmoved = [&](pid_t id) {
        const Wait& first = snapshot.threads.at(id).wait;
        return later.threads[id].wait.lock == first.lock && later.threads[id].wait.holders == first.holders;
      };
      if (!std::ranges::all_of(ring, is_unmoved)) return false;
      if (std::ranges::all_of(ring, [&](pid_t id) { return later.threads[id].wait.is_forever; })) {
        result.ring.insert(result.ring.end(), ring.begin(), ring.end());
        return true;
      }
    }
    result.gaps.push_back("Not decided: threads " + ranges(ring) +
                          " wait for each other, but one of them has a timer.");
    return false;
  }

  Output& output_;
  const ReportOptions& options_;
  record::Common& tables_;
  Symbols symbols_;
};

std::string why_not_inspected(const Snapshot& snapshot) {
  return format(
      "cannot inspect the threads of process %d (%s): %s. That takes its user or root, and no debugger attached",
      snapshot.pid, printable(snapshot.name).c_str(), std::strerror(snapshot.error));
}

enum class Stop : std::uint8_t { kOver, kDeadlock, kTimeout };

Stop watch(Family& family, const SharedMemory& memory, Checker& checker, Report& report, Seconds limit) {
  auto& recording = memory.as<CheckRecording>();
  const auto list_threads = [&] { report.list_threads(family.members(), {.check = &recording}); };
  DeadlockWatch deadlocks(recording);
  const record::Nanos deadline = deadline_after(now(), limit);
  for (bool busy = false, has_listed = false;;) {
    // A program that got a fatal signal waits to be looked at (see last_look.cpp). Its request is read first, since
    // a signal sent to the whole group has reached this process too by then.
    const std::uint64_t stays = recording.stays_asked;
    const bool goes_on = family.wait_for(busy ? std::chrono::milliseconds(0) : kLookInterval, [&](int signal) {
      if (asks_to_stop(signal) && !std::exchange(has_listed, true)) list_threads();
    });
    recording.stays_ended = stays;
    const Cycle deadlock = deadlocks.look();
    busy = checker.read_mailbox() > record::Mailbox::kSlots / 2;
    report.add(Finding::kDeadlock, deadlock);
    if (!deadlock.empty()) return Stop::kDeadlock;
    if (!goes_on) return Stop::kOver;
    if (now() < deadline) continue;
    list_threads();
    return Stop::kTimeout;
  }
}

}  // namespace

int check(const Program& program, const ReportOptions& options) {
  program.require_preloadable();
  Suppressions suppressions(options);
  Output output(options.output);
  const SharedMemory memory(sizeof(CheckRecording), CheckRecording::kMagic);
  auto& recording = memory.as<CheckRecording>();
  Report report(output, options, recording.common);
  CheckResult& result = report.result;
  Checker checker(recording, suppressions, report.symbols(),
                  [&](Finding::Kind kind, const Cycle& cycle) { report.add(kind, cycle); });
  Stop stop = Stop::kOver;
  std::vector<pid_t> left;
  {
    Family family(program, memory, record::kCheckLibrary, options.json && options.output.empty());
    stop = watch(family, memory, checker, report, options.limit);
    for (const std::string& sentence : checker.gaps()) result.gaps.push_back(sentence);
    memory.census().closed = true;
    if (stop == Stop::kOver) left = family.members();
    if (stop != Stop::kOver) family.kill_all();
    const std::string killed = stop == Stop::kTimeout ? " after " + duration(options.limit * 1e9) : "";
    result.subject = Subject::of(program, family.pid(), family.ending(), "was killed" + killed);
    if (stop == Stop::kTimeout && family.ending())
      result.notes.push_back("What it left running was killed" + killed + ".");
  }
  if (!left.empty()) result.gaps.push_back("Not checked: the rest of the run of " + describe_processes(left) + ".");
  for (const Snapshot& snapshot : result.snapshots) {
    if (snapshot.error == 0) continue;
    // At a timeout, a hang would have gone unnoticed.
    (stop == Stop::kTimeout ? result.gaps : result.notes)
        .push_back("Not listed in full: " + why_not_inspected(snapshot) + ".");
  }
  if (memory.census().has_threads && recording.thread_claims == 0) {
    result.notes.emplace_back(
        "It started threads but made no lock call that check can see. Locks built straight on futex, such as Go's and "
        "Rust's, are invisible.");
  }
  result.suppressed = checker.suppressed();
  for (const std::string& sentence : suppressions.unused()) result.notes.push_back(sentence);

  const std::optional<Ending>& ending = result.subject.ending;
  // A program that handled the signal and exited was only waiting for it.
  if (stop == Stop::kOver && WIFEXITED(ending->status)) result.hung.clear();
  const int passed_on = stop == Stop::kOver ? ending->shell_status() : kTimedOut;
  const bool saw_nothing = memory.census().processes == 0;
  report.finish(saw_nothing ? kOwnError : passed_on);
  return stop == Stop::kOver && result.status == passed_on ? ending->pass_on() : result.status;
}

int check(pid_t pid, const ReportOptions& options) {
  pid = process_of(pid);
  Output output(options.output, STDOUT_FILENO);
  const auto checked = SharedMemory::of<CheckRecording>(pid);
  const auto profiled = SharedMemory::of<record::ProfileRecording>(pid);
  const std::unique_ptr<void, decltype(&std::free)> own_tables(std::calloc(1, sizeof(record::Common)), std::free);
  if (!own_tables) throw std::bad_alloc();
  record::Common& tables = checked ? checked->as<record::Common>() : *static_cast<record::Common*>(own_tables.get());

  Report report(output, options, tables);
  CheckResult& result = report.result;
  result.saw_orders = false;
  result.subject = {{}, pid, std::nullopt, "process " + describe_task(pid) + " is left running"};
  report.list_threads({pid}, {checked ? &checked->as<CheckRecording>() : nullptr,
                              profiled ? &profiled->as<record::ProfileRecording>() : nullptr});
  const Snapshot& snapshot = result.snapshots[0];
  if (snapshot.error != 0) result.gaps.push_back("Not checked: " + why_not_inspected(snapshot) + ".");
  const auto unexplained = std::ranges::count_if(snapshot.threads, [](const auto& entry) {
    const Wait& wait = entry.second.wait;
    return wait.kind == Wait::kUnclear || (wait.is_for_a_lock() && wait.holders.empty());
  });
  if (unexplained != 0) {
    result.gaps.push_back("Not checked: " + counted(static_cast<std::size_t>(unexplained), "wait") +
                          " for a lock whose holder is not known.");
  }
  if (!checked && (unexplained != 0 || snapshot.error != 0)) {
    result.notes.emplace_back(
        "To see more, start it with \"lock2 run --attachable -- PROGRAM\", or for every holder with "
        "\"lock2 check -- PROGRAM\".");
  }
  report.finish(snapshot.error != 0 && !checked ? kOwnError : 0);
  return result.status;
}

}  // namespace lock2::cli
