// What the profile knows of the libraries that build their locks straight on futex.
#pragma once

#include "tools/cli/shared/symbols.hpp"

namespace lock2::cli {

enum class FutexUse : std::uint8_t {
  kUnknown,     // It may be a wait for work.
  kLockWord,    // The futex is the lock, so whoever wakes it was the holder.
  kThreadWord,  // A wait for a lock, on a futex that belongs to the waiting thread.
};

// Goes by the functions that made the call. `stack` may be null.
FutexUse use_of_futex(const record::Stack* stack, Symbols& symbols);

// Whether the frame is a part of a library's way of waiting, which says nothing of the program.
bool is_waiting_layer(const Frame& frame);

}  // namespace lock2::cli
