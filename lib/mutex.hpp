#pragma once

#include <lock2/mutex.h>

#include "lib/deadline.hpp"
#include "lib/gate.hpp"

namespace lock2::internal {

// The mutex's calls without the public wrappers' debug check and sanitizer annotations.

inline bool try_lock_fast(lock2_mutex_t& mutex) { return lock2_word_move(&mutex.word, kFree, kLocked, kAcquire); }

int lock_slow(lock2_mutex_t& mutex, const lock2_waiter_t* waiter, const Deadline& deadline);

inline void lock(lock2_mutex_t& mutex, const lock2_waiter_t* waiter = nullptr) {
  if (!try_lock_fast(mutex)) lock_slow(mutex, waiter, {});
}

inline void unlock(lock2_mutex_t& mutex) {
  if (!lock2_word_release(&mutex.word)) lock2_mutex_unlock_slow(&mutex);
}

class MutexGate {
 public:
  explicit MutexGate(lock2_mutex_t& mutex) : mutex_(&mutex) {}

  [[nodiscard]] WaitList list() const { return {mutex_->word, &mutex_->waitm, 1}; }
  [[nodiscard]] static GateTraits traits() { return {}; }
  [[nodiscard]] bool is_open(Rank rank) const { return admits(load<kRelaxed>(mutex_->word.key), rank); }

  [[nodiscard]] bool try_take(Rank rank) const {
    for (;;) {
      const std::uint32_t key = load<kSeqCst>(mutex_->word.key);
      if (!admits(key, rank)) return false;
      if (cas<kAcquire>(mutex_->word.key, key, kLocked)) return true;
    }
  }

  void give_back() const { unlock(*mutex_); }

 private:
  [[nodiscard]] bool admits(std::uint32_t key, Rank rank) const {
    return key != kLocked && !is_reserved_for_others(list(), key, rank, 0);
  }

  lock2_mutex_t* mutex_;
};

}  // namespace lock2::internal
