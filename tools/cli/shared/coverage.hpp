// What a recording has missed. A tool that could not see must not say that it found nothing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/record/check_layout.hpp"
#include "tools/record/profile_layout.hpp"

namespace lock2::cli {

struct Gap {
  std::string module;  // The file's name without its directory.
  std::string reason;  // A sentence with no full stop.
};

// The programs that were started and did not record.
std::vector<Gap> unseen_programs(const record::Census& census);

// If the preload was loaded somewhere and left the locks to libc.
std::optional<std::string> why_switched_off(const record::Census& census);

// The modules that use lock2's own locks, in code that was compiled without LOCK2_CHECKED.
std::vector<Gap> unchecked_modules(const record::CheckRecording& recording);

// The programs whose linked locks do not reach the profiler.
std::vector<Gap> unprofiled_modules(const record::ProfileRecording& recording);

// Sentences on the limits of the tables that both tools share.
std::vector<std::string> limits_met(const record::Common& common);

}  // namespace lock2::cli
