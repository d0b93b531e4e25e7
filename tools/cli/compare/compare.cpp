#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "tools/cli/compare/comparison.hpp"
#include "tools/cli/shared/child.hpp"
#include "tools/cli/shared/commands.hpp"
#include "tools/cli/shared/coverage.hpp"
#include "tools/cli/shared/failure.hpp"
#include "tools/cli/shared/output.hpp"
#include "tools/cli/shared/recording.hpp"
#include "tools/cli/shared/text.hpp"

namespace lock2::cli {
namespace {

// One line on a terminal, erased when it goes out of scope.
class Progress {
 public:
  explicit Progress(const std::string& text) {
    if (on_terminal_) std::fputs(text.c_str(), stderr);
  }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (on_terminal_) std::fputs("\r\033[K", stderr);
  }

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
};

struct Side {
  const char* name;
  Environment environment;
  std::vector<double> Metric::*values;
  const SharedMemory* witnesses;  // Null for glibc.
};

double nanos_in(timeval time) {
  return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_usec) * 1e3;
}

std::string last_words(const Descriptor& errors) {
  constexpr off_t kShown = 2000;
  std::string tail(kShown, '\0');
  const off_t start = std::max<off_t>(0, lseek(errors.get(), 0, SEEK_END) - kShown);
  tail.resize(static_cast<std::size_t>(std::max<ssize_t>(0, pread(errors.get(), tail.data(), tail.size(), start))));
  if (tail.ends_with('\n')) tail.pop_back();
  return tail.empty() ? "" : "\nIts standard error ended with:\n" + tail;
}

void measure(const Program& program, const std::string& input_path, const Side& side, const std::string& round,
             Comparison& comparison) {
  const Descriptor input(open(input_path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!input.is_open()) fail_with_errno("cannot read " + printable(input_path));
  const Descriptor output(open("/dev/null", O_WRONLY | O_CLOEXEC));
  const Descriptor errors(memfd_create("lock2-stderr", MFD_CLOEXEC));
  if (!output.is_open() || !errors.is_open()) fail_with_errno("cannot redirect the program's output");

  const std::string name = round + " with " + side.name;
  const Progress progress(name);
  record::Census* census = side.witnesses != nullptr ? &side.witnesses->census() : nullptr;
  if (census != nullptr) census->announce(program.path().c_str());
  const auto start = std::chrono::steady_clock::now();
  Child child(program, side.environment, census, {input.get(), output.get(), errors.get()});
  while (!child.ending()) {
    child.wait_for(kLookInterval);
    if (side.witnesses != nullptr) side.witnesses->admit_applicant();
  }
  const Ending ending = *child.ending();
  const std::chrono::duration<double, std::nano> wall = std::chrono::steady_clock::now() - start;

  if (child.interruption() != 0) throw Failure("no comparison: interrupted in " + name, 128 + child.interruption());
  if (!ending.succeeded()) {
    throw Failure("no comparison: " + name + " " + ending.describe() + last_words(errors), kRunFailed);
  }
  if (census != nullptr) {
    if (const auto reason = why_switched_off(*census)) throw Failure("no comparison: " + *reason);
  }
  const rusage& usage = ending.usage;
  (comparison.wall_nanos.*side.values).push_back(wall.count());
  (comparison.cpu_nanos.*side.values).push_back(nanos_in(usage.ru_utime) + nanos_in(usage.ru_stime));
  (comparison.context_switches.*side.values).push_back(static_cast<double>(usage.ru_nvcsw + usage.ru_nivcsw));
}

// Each side goes first in every other pair, in case a run gains from the one before it.
Comparison measure_pairs(const Program& program, const std::string& input, const char* kind, unsigned pairs,
                         const SharedMemory& witnesses) {
  std::array sides = {
      Side{"glibc", Environment().set(record::kAddressVariable, record::kNoRecording), &Metric::glibc, nullptr},
      Side{"lock2", witnesses.environment(record::kCompareLibrary), &Metric::lock2, &witnesses}};
  Comparison comparison;
  for (unsigned pair = 1; pair <= pairs; ++pair) {
    for (const Side& side : sides) measure(program, input, side, format("%s %u of %u", kind, pair, pairs), comparison);
    std::swap(sides[0], sides[1]);
  }
  return comparison;
}

}  // namespace

int compare(const Program& program, const CompareOptions& options) {
  Output output("", STDOUT_FILENO);
  Comparison comparison;
  try {
    program.require_preloadable();
    const SharedMemory witnesses(sizeof(record::Census), record::Census::kMagic);
    measure_pairs(program, options.input, "warm-up", options.warmups, witnesses);
    comparison = measure_pairs(program, options.input, "run", options.runs, witnesses);
    for (const Gap& gap : unseen_programs(witnesses.census())) {
      if (!witnesses.census().has_threads) throw Failure("no comparison: " + gap.reason);
      comparison.notes.push_back("Ran on its own locks: " + gap.reason + ".");
    }
  } catch (const Failure& failure) {
    if (options.json) output.write(failure_to_json(program.words(), failure.what()));
    throw;
  }
  output.write(options.json ? to_json(program.words(), comparison) : to_text(comparison));
  return 0;
}

}  // namespace lock2::cli
