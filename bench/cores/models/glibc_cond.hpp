// A model of glibc's condition variable, as it is since the fix for lost wake-ups (2.41, and Debian's 2.36).
#pragma once

#include <array>

#include "bench/cores/models/glibc_mutex.hpp"

namespace lock2::cores::models {

// Waiters take tickets and join the open group. Signals go to the closed one, and once it has had them all the two
// change roles. Nobody spins, and nobody is moved to the mutex's queue.
class GlibcCond {
 public:
  void wait(GlibcMutex& mutex) {
    const Word drawn = fetch_add(tickets_, 2);
    const Word ticket = drawn / 2;
    Word& signals = signals_[drawn % 2];
    fetch_add(waiters_, 1);
    mutex.unlock();
    for (;;) {
      const Word seen = load(signals);
      const Word first = load(first_closed_);
      if (ticket < first) break;
      if (seen <= first) {
        sleep_on(signals, seen);
      } else if (cas(signals, seen, seen - 1)) {
        break;
      }
    }
    fetch_add(waiters_, -1U);
    mutex.relock();
  }

  void notify_one() {
    if (load(waiters_) == 0) return;
    guard_.lock();
    const bool found = load(unsignalled_) != 0 || close_group();
    const Word& signals = found ? signal(1) : signals_[0];
    guard_.unlock();
    if (found) wake_one(signals);
  }

  void notify_all() {
    if (load(waiters_) == 0) return;
    guard_.lock();
    if (load(unsignalled_) != 0) wake_all(signal(load(unsignalled_)));
    const bool found = close_group();
    const Word& signals = found ? signal(load(unsignalled_)) : signals_[0];
    guard_.unlock();
    if (found) wake_all(signals);
  }

 private:
  // Returns the word that the closed group sleeps on.
  Word& signal(Word count) {
    Word& signals = signals_[1 - load(tickets_) % 2];
    fetch_add(signals, count);
    store(unsignalled_, load(unsignalled_) - count);
    return signals;
  }

  // Returns false if the open group is empty.
  bool close_group() {
    const Word first = load(first_closed_) + load(closed_size_);
    if (load(tickets_) / 2 == first) return false;
    store(first_closed_, first);
    const Word drawn = update(tickets_, [](Word seen) { return seen ^ 1; });
    store(signals_[drawn % 2], first);
    swap(closed_size_, drawn / 2 - first);
    store(unsignalled_, drawn / 2 - first);
    return true;
  }

  Word tickets_;  // Twice the next ticket, plus the index of the open group.
  Word first_closed_, closed_size_, unsignalled_, waiters_;
  std::array<Word, 2> signals_;  // The closed group's first ticket, plus its signals that nobody has taken.
  FutexWord guard_;
};

}  // namespace lock2::cores::models
