// Who calls whom. The loader puts a preload in front of everything; these calls put it in libc's place instead.
// They run while the process has one thread.
#pragma once

#include "lib/preload/elf.hpp"

#pragma GCC visibility push(hidden)
namespace lock2::preload {

// Aborts with a message if the process has no glibc.
LoadedObject find_libc();

// Makes our own calls go straight to libc, whatever else defines them. Calls to the allocator stay.
void bind_own_calls(const LoadedObject& libc);

// Makes libc's symbols for the lock functions name ours, and lets libraries that wrap them get the calls first.
// `is_first` says that no other library has been initialised.
void stand_in_for_libc(bool is_first);

// Sends the calls that would reach us to where they would go without us.
void step_out_of_calls();

}  // namespace lock2::preload
#pragma GCC visibility pop
