#pragma once

#include <lock2/mutex.h>

#include "lib/core/gate.hpp"
#include "lib/deadline.hpp"

namespace lock2::internal {

// The mutex's calls without the public wrappers' debug check and sanitizer annotations.

inline bool try_lock_fast(lock2_mutex_t& mutex) { return lock2_word_acquire(&mutex.word); }

int lock_slow(lock2_mutex_t& mutex, const lock2_waiter_t* waiter, const Deadline& deadline);

inline void lock(lock2_mutex_t& mutex, const lock2_waiter_t* waiter = nullptr) {
  if (!try_lock_fast(mutex)) lock_slow(mutex, waiter, {});
}

inline void unlock(lock2_mutex_t& mutex) {
  if (!lock2_word_release(&mutex.word)) lock2_mutex_unlock_slow(&mutex);
}

class MutexGate {
 public:
  static constexpr bool kWakesAll = false;
  static constexpr bool kHasFirstSleeper = true;

  explicit MutexGate(lock2_mutex_t& mutex) : word_(&mutex.word) {}

  [[nodiscard]] Word& word() const { return *word_; }
  [[nodiscard]] State look(bool /*is_last*/) const { return State::of(*word_); }
  static Access access(State seen, Rank rank) { return seen.is_held() ? Access::kHeld : access_by_rank(seen, rank); }
  [[nodiscard]] bool take(State seen) const { return seen.replace(*word_, seen.held_by(kLocked).without(kAsked)); }
  static std::uint32_t demand(State /*seen*/) { return 0; }
  static void give_up() {}

 private:
  Word* word_;
};

}  // namespace lock2::internal
