// The semaphore: the mutex's word and wait loop, with a count of permits where a rwlock counts its readers.
//
// It is kLocked while it has no permit, so a release changes the key just as an unlock does. Where a mutex would be
// reserved or handed off, only the last permit is. Permits that do not fit in the flags wait in `surplus`, with the
// flag kHasSurplus set. Whoever takes the last permit in the flags moves those in.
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

  // For a waiter that leaves with a permit. Several releases may have woken nobody because it was awake, so it wakes
  // others for their permits.
  void pass_on() const;

 private:
  lock2_semaphore_t* semaphore_;
};

}  // namespace lock2::internal
