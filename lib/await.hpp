// Conditional critical sections. A mutex that has such waiters has kAwaited set, which sends its unlocks here, and has
// the index of the oldest where a rwlock counts its readers. The mutex itself guards their list.
#pragma once

#include <lock2/await.h>

#include "lib/core/word.hpp"

namespace lock2::internal {

inline constexpr std::uint32_t kAwaited = kWriterWaits;

// Tests the predicates for a holder that is about to release the mutex. Returns an address to unpark after that, or
// null.
const void* choose_awaiter(Word& word);

}  // namespace lock2::internal
