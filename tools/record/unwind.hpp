// Walks the calling thread's stack by the unwind tables, so it needs no frame pointers. It takes no lock, allocates
// nothing, and makes no system call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace lock2::record {

// Where a walk starts. Taking it in the outermost function of the recorder saves walking through the others.
struct Origin {
  using Words = const std::uintptr_t*;

  // The call of the function that this is written in. It stays valid until that call returns.
  [[gnu::always_inline]] static Origin here() {
    const auto frame = static_cast<Words>(__builtin_frame_address(0));
    return {frame + 2, reinterpret_cast<Words>(frame[0])};
  }

  Words rsp;
  Words rbp;
};

// Stores an address inside each call instruction, innermost first, and returns how many. Calls made by this library
// are left out.
std::size_t unwind(Origin origin, std::span<std::uintptr_t> calls);

// Other code may now come to lie at an address that has been seen.
void forget_unwind_rules();

}  // namespace lock2::record
