// A profile, gathered by lock, and its two written forms.
#pragma once

#include "tools/cli/commands.hpp"
#include "tools/cli/symbols.hpp"

namespace lock2::cli {

struct Tally {
  std::uint64_t count = 0;
  record::Nanos total = 0;
  record::Nanos longest = 0;

  Tally& operator+=(const Tally& other);
};

using TallyByStack = std::map<record::Id, Tally>;

// A global, or all the heap locks whose waits come mostly from the same stack.
struct ContendedLock {
  record::Place place{};  // 0 for the heap locks that were not kept apart.
  std::uint64_t instances = 0;
  std::uint64_t unfinished_waits = 0;
  Tally waits;
  TallyByStack waiters;
  TallyByStack holders;  // The waiting that each caused. Together it is no more than all the waiting.

  [[nodiscard]] record::Nanos unblamed() const;
  [[nodiscard]] std::string name(Symbols& symbols) const;
};

// Worst first. Waits that are still open count until `end`, if they are in `program` or in a living process.
std::vector<ContendedLock> rank_locks(const record::ProfileRecording& recording, pid_t program, record::Nanos end);

std::string to_text(const std::vector<ContendedLock>& locks, Symbols& symbols, const ProfileOptions& options);

// In the format of pprof's profile.proto.
std::string to_pprof(const std::vector<ContendedLock>& locks, Symbols& symbols, const std::string& program,
                     record::Nanos elapsed);

}  // namespace lock2::cli
