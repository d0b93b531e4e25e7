#include "tools/cli/profile/contention.hpp"
#include "tools/cli/profile/libraries.hpp"
#include "tools/cli/shared/coverage.hpp"
#include "tools/cli/shared/failure.hpp"
#include "tools/cli/shared/family.hpp"
#include "tools/cli/shared/output.hpp"

namespace lock2::cli {
namespace {

using record::ProfileRecording;

// It opens the outputs and reads the rules before the program runs, so that a mistake in them costs no run.
class Reporter {
 public:
  Reporter(const ProfileOptions& options, int stream)
      : options_(options), suppressions_(options), report_(options.output, stream) {
    if (!options.pprof.empty()) pprof_.emplace(options.pprof);
    if (!options.trace.empty()) trace_.emplace(options.trace);
    if ((pprof_ && pprof_->is_same_file(report_)) || (trace_ && trace_->is_same_file(report_)) ||
        (pprof_ && trace_ && pprof_->is_same_file(*trace_))) {
      throw Failure("the report, --pprof and --trace need different files");
    }
  }

  // `profile` comes with its subject, and with the processes that were missed.
  void write(Profile profile, const ProfileRecording& recording, const Window& window, Symbols& symbols,
             const std::string& program) {
    profile.start = window.start();
    profile.end = window.end();
    rank_locks(profile, recording, suppressions_, symbols);
    add_notes(profile, recording);
    report_.write(options_.json ? to_json(profile, symbols) : to_text(profile, symbols, options_));
    if (pprof_) pprof_->write(to_pprof(profile, symbols, program));
    if (trace_) trace_->write(to_trace(profile, recording.figures, window.names(), symbols, options_.depth));
  }

  Suppressions& suppressions() { return suppressions_; }

 private:
  void add_notes(Profile& profile, const ProfileRecording& recording) {
    const record::Figures& figures = recording.figures;
    if (recording.has_glibc_locks) {
      profile.gaps.emplace_back("Not profiled: the program's robust, priority-protocol or process-shared locks.");
    }
    for (const Gap& gap : unprofiled_modules(recording)) {
      if (!suppressions_.covers_module(gap.module)) profile.gaps.push_back("Not profiled: " + gap.reason + ".");
    }
    if (figures.lost_waits != 0) {
      profile.gaps.push_back("Dropped: " + counted(figures.lost_waits, "wait") + ", because the table was full.");
    }
    std::vector<std::string>& notes = profile.notes;
    const auto spent = [](record::Nanos time) { return "about " + duration(static_cast<double>(time)); };
    const UnrecordedTime& unrecorded = profile.unrecorded;
    if (unrecorded.on_locks != 0) {
      profile.gaps.push_back("Not profiled: " + spent(unrecorded.on_locks) +
                             " of waiting on libc's own locks (malloc, stdio), file locks or direct futex calls (Go).");
    }
    if (unrecorded.asleep != 0) notes.push_back("Threads also spent " + spent(unrecorded.asleep) + " in sleep calls.");
    if (unrecorded.in_other_calls != 0) {
      notes.push_back("Threads also spent " + spent(unrecorded.in_other_calls) +
                      " blocked in I/O or other system calls.");
    }
    for (const std::string& sentence : limits_met(recording.common)) notes.push_back(sentence);
    if (figures.sampled)
      notes.emplace_back("Waits under 100 us were sampled, so their counts and totals are estimates.");
    if (std::ranges::any_of(profile.locks,
                            [](const ContendedLock& lock) { return lock.is_object && lock.place.bits == 0; })) {
      notes.emplace_back("Dropped: which heap lock was which, for those that came after the table had filled.");
    }
    if (figures.event_claims >= figures.kEvents / 2) {
      notes.push_back("Dropped from the trace: waits for work and waits under 100 us after " +
                      counted(figures.kEvents / 2, "event") +
                      (figures.event_claims > figures.kEvents ? ", and all after twice as many." : "."));
    }
    if (profile.left_out.count != 0) {
      notes.push_back("Left out as asked: " + counted(profile.left_out.count, "wait") + ", of " +
                      duration(static_cast<double>(profile.left_out.total)) + " in all.");
    }
    for (const std::string& sentence : suppressions_.unused()) notes.push_back(sentence);
  }

  const ProfileOptions& options_;
  Suppressions suppressions_;
  Output report_;
  std::optional<Output> pprof_;
  std::optional<Output> trace_;
};

// Fails if another command is attached. The pid that a killed command left behind does not count.
void become_reader(record::Census& census, pid_t process) {
  pid_t last = census.reader;
  if (census.has_reader() || !census.reader.compare_exchange_strong(last, getpid())) {
    throw Failure("process " + describe_task(process) + " is being profiled already, by process " +
                  describe_task(last));
  }
}

}  // namespace

int profile(const Program& program, const ProfileOptions& options) {
  program.require_preloadable();
  Reporter reporter(options, STDERR_FILENO);
  const SharedMemory memory(sizeof(ProfileRecording), ProfileRecording::kMagic);
  auto& recording = memory.as<ProfileRecording>();
  const record::Census& census = memory.census();
  Symbols symbols(recording.common, is_waiting_layer);
  Window window(recording, options.limit, !options.trace.empty());
  Profile result;
  std::vector<pid_t> left;
  {
    Family family(program, memory, record::kProfileLibrary,
                  options.limit != 0 || (options.json && options.output.empty()));
    BlockingSampler sampler(recording, [&] { return family.members(); });
    while (family.wait_for(kLookInterval) && window.attend()) sampler.attend();
    result.unrecorded = sampler.estimate();
    family.let_go();
    result.unfinished = window.close(symbols);
    result.subject = Subject::of(program, family.pid(), family.ending(), "is still running");
    left = family.members();
  }
  if (!left.empty()) result.notes.push_back("Left running: " + describe_processes(left) + ".");

  // If no recorded process had threads, any waiting was in a process that was missed, so the profile is useless.
  std::optional<std::string> failure = why_switched_off(census);
  for (const Gap& gap : unseen_programs(census)) {
    if (census.processes != 0 && reporter.suppressions().covers_module(gap.module)) continue;
    result.gaps.push_back("Not profiled: " + gap.reason + ".");
    if (!failure && !census.has_threads) failure = gap.reason;
  }
  reporter.write(result, recording, window, symbols, program.path());
  if (failure) throw Failure("the profile is not to be trusted: " + *failure);
  return result.subject.ending ? result.subject.ending->pass_on() : 0;
}

int profile(pid_t pid, const ProfileOptions& options) {
  pid = process_of(pid);
  const std::string name = "process " + describe_task(pid);
  const auto memory = SharedMemory::of<ProfileRecording>(pid);
  if (!memory) throw Failure(name + " cannot be attached to; start it with \"lock2 run --attachable -- PROGRAM\"");
  if (const auto reason = why_switched_off(memory->census())) throw Failure(name + " cannot be profiled: " + *reason);
  Reporter reporter(options, STDOUT_FILENO);
  auto& recording = memory->as<ProfileRecording>();
  const std::string program = status_of(pid).value_or(TaskStatus{}).name;
  Symbols symbols(recording.common, is_waiting_layer);

  Signals signals;
  become_reader(memory->census(), pid);
  Window window(recording, options.limit, !options.trace.empty(), pid);
  const auto runs = [&] {
    const std::optional<TaskStatus> status = status_of(pid);
    return status && (!status->has_ended() || !threads_of(pid).empty());
  };
  BlockingSampler sampler(recording, [&] {
    std::vector<pid_t> processes = descendants_of(pid, {getpid()});
    processes.push_back(pid);
    return processes;
  });
  while (!signals.take(kLookInterval) && window.attend() && runs()) sampler.attend();

  Profile result;
  result.unrecorded = sampler.estimate();
  result.unfinished = window.close(symbols);
  result.subject = {{}, pid, std::nullopt, name + (runs() ? " is still running" : " ended")};
  std::vector<pid_t> others = descendants_of(pid);
  std::erase_if(others, [&](pid_t other) { return other == getpid() || memory->is_mapped_by(other); });
  if (!others.empty()) {
    result.gaps.push_back("Not profiled: the programs that it has started, in " + describe_processes(others) + ".");
  }
  reporter.write(result, recording, window, symbols, program);
  return 0;
}

}  // namespace lock2::cli
