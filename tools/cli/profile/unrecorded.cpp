#include "tools/cli/profile/unrecorded.hpp"

#include <sys/syscall.h>

#include <fstream>
#include <set>

#include "tools/cli/shared/processes.hpp"
#include "tools/cli/shared/text.hpp"

namespace lock2::cli {
namespace {

using record::Nanos;

enum class Blocked : std::uint8_t { kNot, kOnLock, kAsleep, kInOtherCall };

Blocked how_blocked(pid_t process, pid_t thread) {
  constexpr long kFutexWaitv = 449;  // Older kernel headers lack the name.
  std::ifstream file(format("/proc/%d/task/%d/syscall", process, thread));
  std::string call;
  if (!(file >> call)) {  // Only a user who may trace the thread may know which call it is in.
    return status_of(thread).value_or(TaskStatus{}).state == 'S' ? Blocked::kInOtherCall : Blocked::kNot;
  }
  if (call == "running" || call == "-1") return Blocked::kNot;
  switch (std::stol(call)) {
    case SYS_futex:
    case kFutexWaitv:
    case SYS_flock:
    case SYS_fcntl:
    case SYS_semop:
    case SYS_semtimedop:
      return Blocked::kOnLock;
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
      return Blocked::kAsleep;
    default:
      return Blocked::kInOtherCall;
  }
}

// The threads that have been in a recorded wait at any moment from `time` on, by the ids that they know themselves by.
std::set<std::pair<pid_t, pid_t>> waiters_since(Nanos time, const record::ProfileRecording& recording) {
  std::set<std::pair<pid_t, pid_t>> threads;
  for (const record::OpenWait& wait : recording.open_waits) {
    if (wait.lock != 0 || wait.end >= time) threads.emplace(wait.process.pid, wait.last_thread);
  }
  return threads;
}

}  // namespace

void BlockingSampler::attend() {
  constexpr Nanos kSamplesOfRun = 100;
  if ((now() - last_) * kSamplesOfRun < last_ - start_) return;
  listing_.run_if_due([&] { processes_ = list_processes_(); });
  sampling_.run_if_due([&] { sample(); });
}

// A thread that was in a recorded wait at about the same time is never counted, so the estimate errs on the low side.
void BlockingSampler::sample() {
  const Nanos time = now();
  const auto add = [&](Samples& samples) { samples = {samples.count + 1, samples.time + time - last_}; };
  std::vector<std::pair<pid_t, pid_t>> on_locks;
  for (const pid_t process : processes_) {
    const std::vector<pid_t> threads = threads_of(process);
    for (const pid_t thread : threads) {
      const Blocked blocked = how_blocked(process, thread);
      if (blocked == Blocked::kOnLock) on_locks.emplace_back(process, thread);
      // A process with one thread, such as the shell that started the program, cannot be waiting for another of them.
      if (threads.size() == 1) continue;
      if (blocked == Blocked::kAsleep) add(asleep_);
      if (blocked == Blocked::kInOtherCall) add(in_other_calls_);
    }
  }
  if (!on_locks.empty()) {
    const auto recorded = waiters_since(time, recording_);
    for (const auto& [process, thread] : on_locks) {
      if (!recorded.contains({process, thread}) && !recorded.contains({inner_id(process), inner_id(thread)}))
        add(on_locks_);
    }
  }
  last_ = time;
}

UnrecordedTime BlockingSampler::estimate() const {
  constexpr unsigned kFewestSamples = 3;
  constexpr Nanos kLeastPercent = 5;
  const auto if_clear = [&](const Samples& samples) {
    return samples.count >= kFewestSamples && samples.time >= (last_ - start_) / 100 * kLeastPercent ? samples.time : 0;
  };
  return {if_clear(on_locks_), if_clear(asleep_), if_clear(in_other_calls_)};
}

}  // namespace lock2::cli
