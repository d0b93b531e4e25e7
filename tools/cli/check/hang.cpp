// A snapshot looks at one thread after another, so it can find every thread asleep while they are waking each other in
// turn. What proves a hang is a stretch of time in which the kernel ran none of them.
#include "tools/cli/check/hang.hpp"

#include <thread>
#include <utility>

#include "tools/cli/shared/futex_wait.hpp"
#include "tools/cli/shared/processes.hpp"
#include "tools/cli/shared/signals.hpp"

namespace lock2::cli {
namespace {

// For each thread, how often it has gone to sleep.
using Sleeps = std::map<pid_t, std::string>;

// Nothing unless every thread now sleeps with no timeout on a futex of the process's own. Those that the snapshot
// knows to be stuck are left out.
std::optional<Sleeps> endless_sleeps(const Snapshot& snapshot) {
  const SharedMappings shared(snapshot.pid);
  Sleeps sleeps;
  for (const pid_t thread : threads_of(snapshot.pid)) {
    const auto known = snapshot.threads.find(thread);
    if (known == snapshot.threads.end()) return std::nullopt;
    std::string& count = sleeps[thread];
    if (known->second.standstill == Standstill::kStuckAwake) continue;
    count = status_field(thread, "voluntary_ctxt_switches").value_or("");
    const std::optional<Futex> futex = futex_wait_in(system_call_of(thread));
    const bool is_asleep = status_of(thread).value_or(TaskStatus{}).state == 'S';
    if (!is_asleep || !futex || futex->has_timeout || shared.let_others_wake(*futex)) return std::nullopt;
  }
  return sleeps.empty() ? std::nullopt : std::optional(sleeps);
}

bool may_be_hung(const Snapshot& snapshot) {
  return snapshot.error == 0 && std::ranges::none_of(snapshot.threads, [](const auto& entry) {
           return entry.second.standstill == Standstill::kNone && entry.second.wait.kind != Wait::kRunning;
         });
}

// A thread that is stuck but awake has no sleep count to compare, so a later snapshot must show it in the same wait.
bool are_still_stuck(const Snapshot& first, Snapshot later) {
  return std::ranges::all_of(first.threads, [&](const auto& entry) {
    const ThreadState& now = later.threads[entry.first];
    return entry.second.standstill != Standstill::kStuckAwake ||
           (now.standstill == Standstill::kStuckAwake && now.wait == entry.second.wait);
  });
}

}  // namespace

std::vector<pid_t> find_hangs(std::vector<Snapshot> snapshots, const std::function<Snapshot(pid_t)>& look_again) {
  std::erase_if(snapshots, std::not_fn(may_be_hung));
  if (snapshots.empty()) return {};
  // A thread may have been on its way to sleep, to its end, or into the handler of last_look.cpp.
  std::this_thread::sleep_for(kTimeBetweenLooks);
  for (Snapshot& snapshot : snapshots) snapshot = look_again(snapshot.pid);
  std::erase_if(snapshots, std::not_fn(may_be_hung));

  std::vector<pid_t> hung;
  std::map<pid_t, std::optional<Sleeps>> last_seen;
  for (int look = 0; look <= kLaterLooks && !snapshots.empty(); ++look) {
    std::this_thread::sleep_for(look == 0 ? kLookInterval : kTimeBetweenLooks);
    std::erase_if(snapshots, [&](const Snapshot& snapshot) {
      const std::optional<Sleeps> before = std::exchange(last_seen[snapshot.pid], endless_sleeps(snapshot));
      const bool none_ran = before && before == last_seen[snapshot.pid];
      if (none_ran && are_still_stuck(snapshot, look_again(snapshot.pid))) hung.push_back(snapshot.pid);
      return none_ran;
    });
  }
  return hung;
}

}  // namespace lock2::cli
