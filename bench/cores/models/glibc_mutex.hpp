// Models of glibc 2.36's default and adaptive mutexes.
#pragma once

#include <algorithm>

#include "bench/cores/models/steps.hpp"

namespace lock2::cores::models {

// A word that is free, held, or held with sleepers. Nobody spins.
class FutexWord {
 public:
  [[nodiscard]] bool is_free() const { return load(state_) == kFree; }
  bool try_lock() { return cas(state_, kFree, kHeld); }

  void lock() {
    if (try_lock()) return;
    if (load(state_) == kContended) sleep_on(state_, kContended);
    lock_contended();
  }

  void lock_contended() {
    while (swap(state_, kContended) != kFree) sleep_on(state_, kContended);
  }

  void unlock() {
    if (swap(state_, kFree) == kContended) wake_one(state_);
  }

 private:
  enum : Word { kFree, kHeld, kContended };
  Word state_;
};

// Each call first reads the mutex's kind, and the holder notes itself as the owner, all on the word's cache line.
class GlibcMutex {
 public:
  void lock() {
    lock_by([&] { word_.lock(); });
  }

  // After a wait on a condition, glibc assumes that there are sleepers.
  void relock() {
    lock_by([&] { word_.lock_contended(); });
  }

  void unlock() {
    load(kind_);
    store(owner_, 0);
    word_.unlock();
  }

 protected:
  void lock_by(const auto& take) {
    load(kind_);
    take();
    store(owner_, self() + 1);
  }

  FutexWord word_;

 private:
  Word owner_, kind_;
};

// Spins first, with exponential back-off, for up to twice what recent spins took and at most 100 pauses.
class AdaptiveMutex : public GlibcMutex {
 public:
  void lock() {
    lock_by([&] {
      if (word_.try_lock()) return;
      const auto spent = static_cast<int>(spin_then_lock());
      const auto average = static_cast<int>(load(average_));
      store(average_, average + (spent - average) / 8);
    });
  }

 private:
  static constexpr Word kMostPauses = 100;
  static constexpr Word kLongestBackoff = 16;

  Word spin_then_lock() {
    const Word limit = std::min(kMostPauses, 2 * load(average_) + 10);
    platform::spin_clock();  // The source of glibc's jitter.
    const Word jitter = random(kLongestBackoff);
    Word spent = 0;
    for (Word backoff = 1;; backoff = std::min(2 * backoff, kLongestBackoff)) {
      const Word pauses = backoff + jitter % backoff;
      spent += pauses;
      if (spent >= limit) break;
      procyield(pauses);
      if (word_.is_free() && word_.try_lock()) return spent;
    }
    word_.lock();
    return spent;
  }

  Word average_;
};

}  // namespace lock2::cores::models
