#include <lock2/held.h>

#include "lib/rwlock/rwlock.hpp"

// A biased lock says that it is shared even when it has no reader.
bool lock2_rwlock_is_held_slow(const lock2_rwlock_t* rwlock) {
  using namespace lock2::internal;
  const auto has_counted_holder = [rwlock] {
    const State seen = State::of(rwlock->word);
    return (seen.holder() & kLocked) != 0 || seen.readers() != 0;
  };
  if (has_counted_holder()) return true;
  // Readers trade holds, so the caller's may move between a slot and the count during a scan.
  for (unsigned scan = 0; scan < 64; ++scan) {
    const auto any = [](void*& /*slot*/) { return true; };
    if (find_slot(*const_cast<lock2_rwlock_t*>(rwlock), any) != nullptr || has_counted_holder()) return true;
  }
  return false;
}
