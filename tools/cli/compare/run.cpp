#include "tools/cli/compare/run.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include "tools/cli/compare/step.hpp"
#include "tools/cli/compare/transcript.hpp"
#include "tools/cli/shared/descendants.hpp"
#include "tools/cli/shared/text.hpp"

namespace lock2::cli {
namespace {

double nanos_in(timeval time) {
  return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_usec) * 1e3;
}

void reap_children_except(pid_t program) {
  for (pid_t ended = 0; (ended = peek_at_children().value_or(0)) != 0 && ended != program;) waitpid(ended, nullptr, 0);
}

}  // namespace

void Figures::add(const rusage& usage) {
  cpu_nanos += nanos_in(usage.ru_utime) + nanos_in(usage.ru_stime);
  context_switches += static_cast<double>(usage.ru_nvcsw + usage.ru_nivcsw);
}

Environment plain_environment() { return Environment().set(record::kAddressVariable, record::kNoRecording); }

Environment Run::environment() const {
  return witnesses != nullptr ? witnesses->environment(record::kCompareLibrary) : plain_environment();
}

int Run::open_input() const {
  const int input = open(options.input.c_str(), O_RDONLY | O_CLOEXEC);
  if (input < 0) fail_with_errno("cannot read " + printable(options.input));
  return input;
}

void Run::fail_interrupted(int signal) const { throw Failure("no comparison: interrupted in " + name, 128 + signal); }

Figures time_program(const Run& run) {
  const Descriptor input(run.open_input());
  const Descriptor nowhere(open_null_device());
  const Transcript errors;
  const Environment environment = run.environment();
  const Descendants descendants;

  Step step(run.name, printable(run.program.words()[0]) + " to end", run.options.limit);
  Child child(run.program, environment, run.census(), {input.get(), nowhere.get(), errors.descriptor()});
  const auto last_words = [&] { return errors.last_words("Its standard error"); };
  while (!child.ending()) {
    if (!step.has_time_left()) {
      descendants.kill_all();
      throw Failure("no comparison: " + run.name + " was killed after " + duration(run.options.limit * 1e9) +
                        ". A server that does not end by itself needs --load" + last_words(),
                    kTimedOut);
    }
    child.wait_for(kLookInterval);
    reap_children_except(child.pid());
    if (run.witnesses != nullptr) run.witnesses->admit_applicant();
  }
  Figures figures{step.nanos()};
  if (child.interruption() != 0) run.fail_interrupted(child.interruption());
  if (!child.ending()->succeeded()) {
    throw Failure("no comparison: " + run.name + " " + child.ending()->describe() + last_words(), kRunFailed);
  }
  figures.add(child.ending()->usage);
  return figures;
}

}  // namespace lock2::cli
