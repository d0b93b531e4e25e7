// Conditional critical sections. While a mutex has such waiters, its flag kAwaited sends its unlocks here, and the
// bits in which a rwlock counts its readers hold the index of the oldest. The mutex itself guards their list.
#pragma once

#include <lock2/await.h>

#include "lib/core/word.hpp"

namespace lock2::internal {

inline constexpr std::uint32_t kAwaited = kWriterWaits;

// Tests the predicates for a holder that is about to release the mutex. Returns an address to unpark after that, or
// null.
const void* choose_awaiter(Word& word);

}  // namespace lock2::internal
