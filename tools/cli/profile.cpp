#include <algorithm>
#include <chrono>

#include "tools/cli/child.hpp"
#include "tools/cli/contention.hpp"
#include "tools/cli/failure.hpp"
#include "tools/cli/output.hpp"
#include "tools/cli/recording.hpp"
#include "tools/cli/text.hpp"

namespace lock2::cli {
namespace {

record::Nanos now() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

std::string notes(const record::ProfileRecording& recording, const std::vector<ContendedLock>& locks) {
  std::string text = describe_gaps(recording.common);
  if (recording.sampled) text += "Waits under 100 us were sampled, so their counts and totals are estimates.\n";
  if (std::any_of(locks.begin(), locks.end(), [](const ContendedLock& lock) { return lock.place.bits == 0; })) {
    text += "Dropped: which heap lock was which, for those that came after the table had filled.\n";
  }
  if (recording.lost_waits != 0) {
    text += "Dropped: " + counted(recording.lost_waits, "wait") + ", because the table was full.\n";
  }
  return text.empty() ? "" : "\n" + text;
}

}  // namespace

int profile(const Program& program, const ProfileOptions& options) {
  program.require_preloadable();
  Output report(options.output);
  std::optional<Output> pprof;
  if (!options.pprof.empty() && pprof.emplace(options.pprof).is_same_file(report)) {
    throw Failure("the report and --pprof need different files");
  }

  const Recording<record::ProfileRecording> recording;
  const record::Nanos start = now();
  pid_t pid = 0;
  Ending ending;
  {
    Child child(program, recording.environment(kProfileLibrary));
    pid = child.pid();
    ending = child.wait();
  }
  const record::Nanos end = now();

  const std::vector<ContendedLock> locks = rank_locks(recording.data(), pid, end);
  Symbols symbols(recording.data().common);
  report.write(format("lock2 profile: %s %s after %s.\n", printable(program.words()[0]).c_str(),
                      ending.describe().c_str(), duration(static_cast<double>(end - start)).c_str()) +
               to_text(locks, symbols, options) + notes(recording.data(), locks));
  if (pprof) pprof->write(to_pprof(locks, symbols, program.path(), end - start));
  return ending.pass_on();
}

}  // namespace lock2::cli
