// The steps that the models are made of, with the costs that they have on x86.
#pragma once

#include <lock2/atomic.h>

#include <climits>

#include "bench/cores/sim/futex.hpp"
#include "bench/cores/world.hpp"

namespace lock2::cores::models {

using platform::osyield;
using platform::procyield;

inline Word load(const Word& word) { return lock2_atomic_load_u32_explicit(&word, LOCK2_ACQUIRE); }
inline void store(Word& word, Word value) { lock2_atomic_store_u32_explicit(&word, value, LOCK2_RELEASE); }
inline Word swap(Word& word, Word value) { return lock2_atomic_swap_u32(&word, value); }
inline Word fetch_add(Word& word, Word delta) { return lock2_atomic_add_u32(&word, delta) - delta; }
inline bool cas(Word& word, Word expected, Word value) { return lock2_atomic_cas_u32(&word, expected, value); }

// On failure, `seen` becomes what the word held.
inline bool exchange_if(Word& word, Word& seen, Word value) {
  const Word expected = seen;
  seen = lock2_atomic_compare_exchange_u32(&word, expected, value);
  return seen == expected;
}

// Replaces the word by `change` of it, in a loop of compare-and-swap. Returns the old value.
Word update(Word& word, const auto& change) {
  Word seen = load(word);
  while (!exchange_if(word, seen, change(seen))) {
  }
  return seen;
}

inline void sleep_on(const Word& word, Word value) { platform::futexsleep(&word, value, {}); }
inline void wake_one(const Word& word) { platform::futexwakeup(&word, 1); }
inline void wake_all(const Word& word) { platform::futexwakeup(&word, INT_MAX); }

}  // namespace lock2::cores::models
