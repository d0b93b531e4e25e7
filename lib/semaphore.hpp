// The semaphore: the mutex's word and wait loop, with a count of permits where a rwlock counts its readers.
//
// It is kLocked while it has no permit, so a release changes the key just as an unlock does. A key that would keep a
// mutex for a waiter keeps only the last permit. Permits that do not fit in the flags wait in `surplus`, under
// kHasSurplus, and whoever takes the last of the others releases them again.
#pragma once

#include <lock2/semaphore.h>

#include "lib/mutex.hpp"

namespace lock2::internal {

inline constexpr std::uint32_t kHasSurplus = LOCK2_FLAG_SURPLUS;
static_assert(kHasSurplus == kWriterWaits, "the one flag that the wait loop and Release leave alone");

class SemaphoreGate {
 public:
  static constexpr bool kWakesAll = false;
  static constexpr bool kHasFirstSleeper = true;

  explicit SemaphoreGate(lock2_semaphore_t& semaphore) : semaphore_(&semaphore) {}

  [[nodiscard]] Word& word() const { return semaphore_->word; }
  [[nodiscard]] State look(bool is_last) const;
  static Access access(State seen, Rank rank) {
    return seen.readers() == 0 ? Access::kHeld : seen.readers() == 1 ? MutexGate::access(seen, rank) : Access::kOpen;
  }
  [[nodiscard]] bool take(State seen) const;
  static std::uint32_t demand(State /*seen*/) { return 0; }
  static void give_up() {}

  // For a waiter that leaves with a permit. Several releases may have counted on it, so it wakes others in its place.
  void pass_on() const;

 private:
  lock2_semaphore_t* semaphore_;
};

}  // namespace lock2::internal
