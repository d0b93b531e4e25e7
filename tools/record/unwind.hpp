// Walks the calling thread's stack by the unwind tables, so it needs no frame pointers. It takes no lock, allocates
// nothing, and makes no system call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace lock2::record {

// Stores an address inside each call instruction, innermost first, and returns how many. Calls made by this library
// are left out.
std::size_t unwind(std::span<std::uintptr_t> calls);

// Other code may now come to lie at an address that has been seen.
void forget_unwind_rules();

}  // namespace lock2::record
