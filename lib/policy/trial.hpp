// Whether a mutex's hot threads compete or take turns. No threshold can tell which is faster, since that depends on how
// much data moves and on how far it has to go. So each mutex tries the other way now and then, and counts releases.
#pragma once

#include <lock2/detail/key.h>

#include "lib/policy/tuning.hpp"
#include "lib/policy/turnstile.hpp"

namespace lock2::internal::trial {

inline bool says_turns(const lock2_hints_t& hints) { return TurnstileWord::in(hints.turnstile).takes_turns != 0; }

// Whether a hot thread has had the mutex lately.
bool is_running(const lock2_hints_t& hints, Nanos now);

// For a hot thread that has just got the mutex.
void judge(lock2_hints_t& hints, Nanos now);

}  // namespace lock2::internal::trial
