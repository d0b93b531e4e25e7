// When a spinner looks at the lock, and what it makes of what it sees. Each look costs the holder a cache miss.
//
// The first spinner takes the lock when it can, and soon asks for it. One that is further back, or waits out a turn,
// looks less often, and takes the lock only if it was released for it or lies idle.
#pragma once

#include "lib/policy/spin.hpp"

namespace lock2::internal {

class Poll {
 public:
  // `turn`: see Plan. `is_one_of_many`: it has no ticket, so any number of others may be polling too.
  Poll(Nanos turn, Nanos now, bool is_one_of_many)
      : turn_(turn), began_(now), now_(now), first_since_(now), released_at_(now), is_one_of_many_(is_one_of_many) {}

  // Call these two at each look.
  void see_queue(Nanos now, unsigned ahead, bool is_followed) {
    now_ = now;
    if (ahead != 0) first_since_ = now;
    ahead_ = ahead;
    is_followed_ = is_followed;
    is_due_ = ahead == 0 && (waited() >= turn_ || is_followed);
  }

  void see_lock(bool is_held, std::uint32_t releases, std::uint32_t readers) {
    const bool moved = releases != releases_;
    phase_moves_ = now_ != began_ && (readers != readers_ || (moved && is_one_of_many_));
    readers_ = readers;
    if (moved || phase_moves_) released_at_ = now_;
    if (moved || !may_be_idle_) open_since_ = now_;
    may_be_idle_ = !is_held && !(moved && may_be_idle_);
    releases_ = releases;
  }

  [[nodiscard]] bool is_first() const { return ahead_ == 0; }
  [[nodiscard]] bool is_due() const { return is_due_; }
  [[nodiscard]] bool competes() const { return is_due_ && turn_ == 0; }

  // A reserved release costs more cache misses. So the head of a queue, which few threads can pass, asks later.
  [[nodiscard]] bool asks() const {
    return turn_ != 0 || waited() >= (is_one_of_many_ ? 3 * kSpin : is_followed_ ? 4 * kMoment : kBriefSpin);
  }

  // Whether the lock has been free for kMoment with no release in between. The waiters ahead have then left or stopped.
  [[nodiscard]] bool sees_idle() const { return may_be_idle_ && !is_within(open_since_, kMoment, now_); }

  // Whether no holder has come or gone for `patience`. The holder has then lost its CPU, perhaps to this thread, or its
  // section is too long to spin for.
  [[nodiscard]] bool sees_stall(Nanos patience) const { return !is_within(released_at_, patience, now_); }

  // Whether a rwlock's holders have come or gone since the last look, in which case the spin is extended. Readers that
  // slept would be woken one by one, and make the next phase long too: on 64 cores that costs two thirds of the
  // throughput.
  [[nodiscard]] bool sees_phase_move() const { return phase_moves_; }

  // How long until the next look. One that is not first waits that long at most for a notice: see core/local_spin.hpp.
  [[nodiscard]] Nanos interval() const {
    if (ahead_ != 0) return (ahead_ + 1) * kMoment;
    if (is_due_) return is_one_of_many_ ? std::min(waited() / 2, 4 * kMoment) : 0;
    return std::min({turn_ - waited(), may_be_idle_ ? kMoment : kSpin, kMoment + waited() / 2});
  }

 private:
  [[nodiscard]] Nanos waited() const { return now_ - first_since_; }

  Nanos turn_;
  Nanos began_;
  Nanos now_;
  Nanos first_since_;
  Nanos released_at_;
  Nanos open_since_ = 0;
  bool is_one_of_many_;
  std::uint32_t releases_ = 0;
  std::uint32_t readers_ = 0;
  unsigned ahead_ = 0;
  bool phase_moves_ = false;
  bool is_followed_ = false;
  bool is_due_ = false;
  bool may_be_idle_ = false;
};

}  // namespace lock2::internal
