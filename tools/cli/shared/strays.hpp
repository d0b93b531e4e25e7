// Finds the programs that were executed without libc, so that nobody announced them or gave them the library.
#pragma once

#include "tools/record/census.hpp"

namespace lock2::cli {

// If the process runs such a program, or did when it ended, the census gets it as one that has not arrived.
void announce_if_stray(record::Census& census, pid_t process);

}  // namespace lock2::cli
