// A profile, gathered by lock, and its written forms.
#pragma once

#include <set>

#include "tools/cli/profile/unrecorded.hpp"
#include "tools/cli/shared/subject.hpp"
#include "tools/cli/shared/suppressions.hpp"
#include "tools/cli/shared/window.hpp"

namespace lock2::cli {

struct Tally {
  std::uint64_t count = 0;
  record::Nanos total = 0;
  record::Nanos longest = 0;

  Tally& operator+=(const Tally& other);
};

using TallyByStack = std::map<record::Id, Tally>;

// A lock's place and its process, as in Row.
using LockKey = std::pair<std::uint64_t, std::uint32_t>;

// A lock, or some other thing that threads waited for. It is a global, or all those on the heap whose waits come mostly
// from the same stack.
struct ContendedLock {
  std::string name;  // No other row of the profile has it.
  record::WaitKind kind{};
  bool is_lock = false;   // A futex is one if its stack shows that.
  bool is_object = true;  // It is not if the address says nothing of what was waited for, as with a thread's own futex.
  record::Place place{};  // 0 for the heap locks that were not kept apart.
  std::vector<LockKey> instances;
  std::uint64_t unfinished_waits = 0;
  Tally waits;
  TallyByStack waiters;
  std::set<record::Id> recorded_stacks;  // The waiters' stacks, before those that print alike were merged.
  TallyByStack holders;                  // The waiting that each caused. Together it is no more than all the waiting.

  // As in the JSON.
  [[nodiscard]] std::string kind_name() const;

  [[nodiscard]] record::Nanos unblamed() const;
  [[nodiscard]] record::Id heaviest_waiter() const;
};

struct Profile {
  Subject subject;
  record::Nanos start = 0;
  record::Nanos end = 0;
  std::vector<UnfinishedWait> unfinished;
  std::vector<ContendedLock> locks;  // Worst first.
  std::vector<ContendedLock> work;   // The waits for work, likewise.
  UnrecordedTime unrecorded;
  Tally left_out;                 // The waits that were suppressed.
  std::vector<std::string> gaps;  // What it could not see, in sentences.
  std::vector<std::string> notes;
};

// Fills in `locks`, `work` and `left_out`.
void rank_locks(Profile& profile, const record::ProfileRecording& recording, Suppressions& suppressions,
                Symbols& symbols);

void name_locks(std::vector<ContendedLock>& locks, Symbols& symbols);

std::string to_text(const Profile& profile, Symbols& symbols, const ProfileOptions& options);
std::string to_json(const Profile& profile, Symbols& symbols);

// In the format of pprof's profile.proto, gzipped.
std::string to_pprof(const Profile& profile, Symbols& symbols, const std::string& program);

// In the Trace Event format, which Perfetto reads. `names` are those of threads and processes.
std::string to_trace(const Profile& profile, const record::Figures& figures, const std::map<pid_t, std::string>& names,
                     Symbols& symbols, unsigned depth);

}  // namespace lock2::cli
