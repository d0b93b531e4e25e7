// A waiter's place in line: the steps from joining to leaving. None of them waits for the lock, so that a thread,
// a fiber and an event loop can all drive them.
#pragma once

#include <algorithm>
#include <utility>

#include "lib/deadline.hpp"
#include "lib/gate.hpp"
#include "lib/no_cancel.hpp"
#include "lib/spin.hpp"

namespace lock2::internal {

template <Gate G>
class Place {
 public:
  // A herd is the waiters that one broadcast woke. Like readers, they have no order among themselves.
  Place(G gate, const lock2_waiter_t* waiter, bool hot, bool in_herd = false) : gate_(gate), m_(waiter), hot_(hot) {
    m_.batched = traits().shared || in_herd;
    m_.head_flags = traits().head_flags | (traits().asking == Asking::kAlways && !hot ? want(line()) : 0);
  }

  M& m() { return m_; }

  // The list must have been adopted. A waiter that joins only to yield its CPU to the head looks again soon.
  void join(bool yielding = false) {
    will_yield_ = yielding;
    m_.due_at.set(platform::spin_clock());
    enter(Stage::kInLine);
    list().push(line(), m_);
    hurries_ = !hot_ && !yielding && m_.is_thread() && !m_.is_head() && list().hurry_flag() != 0;
    if (hurries_ && !is_hurried()) change<kRelaxed>(list().flags(), 0, kHurry);
  }

  // Call each time that the waiter runs. Returns whether it is the head.
  bool check_in() {
    const Nanos now = platform::spin_clock();
    m_.due_at.set(now);
    if (!is_head_ && m_.is_head()) {
      is_head_ = true;
      head_since_ = Stopwatch(now);
      nap_ = kHeadNap;
    }
    if (is_head_ && line() == 0 && (load<kRelaxed>(list().flags()) & kCalled) != 0) {
      change<kRelaxed>(list().flags(), kCalled, 0);
    }
    return is_head_;
  }

  // The head asks for the next release.
  void ask() {
    if (traits().asking == Asking::kNever) return;
    const std::uint32_t asks = want(line()) | traits().head_flags;
    if ((load<kRelaxed>(list().flags()) & asks) != asks) change<kRelaxed>(list().flags(), 0, asks);
  }

  [[nodiscard]] bool is_hurried() const { return (load<kRelaxed>(list().flags()) & list().hurry_flag()) != 0; }
  [[nodiscard]] bool is_starving() const { return !head_since_.within(kStarving); }

  // The head asks to be woken. It must try once more before it sleeps: this write and that read are sequentially
  // consistent, so either it sees the release, or any unlock that starts later sees the flag.
  void arm() {
    const bool keeps_asking = is_starving() && traits().asking != Asking::kNever;
    const std::uint32_t raised = wake(line()) | m_.head_flags | (keeps_asking ? want(line()) : 0);
    // Each fresh raising of the flag can be missed, so the timer that covers it starts again.
    if ((change<kSeqCst>(list().flags(), want(line()) | kCalled, raised) & wake(line())) == 0) nap_ = kHeadNap;
  }

  // On success it holds the lock and has left the line.
  bool try_acquire(Rank rank = Rank::kHead) {
    while (gate_.try_take(rank)) {
      if (leave_as_owner(/*overtaking=*/false)) return true;
      await_guard();
    }
    return false;
  }

  // For any waiter whose nap has run out. One that is not the head keeps the lock only if the head is stopped; it
  // takes the lock to find that out, since only an owner can use the guard without holding others up.
  bool try_after_nap() {
    if (!m_.is_head()) return gate_.try_take(Rank::kAboveAll) && leave_as_owner(/*overtaking=*/true);
    const bool unnoticed = (load<kRelaxed>(list().flags()) & wake(line())) != 0;
    if (!try_acquire(Rank::kAboveAll)) return false;
    if (unnoticed) count(Counter::kRescues);
    return true;
  }

  // When the next sleep should end.
  platform::Timeout next_nap(const Deadline& deadline) {
    if constexpr (kStrictUnlock) return deadline.timeout();
    yielding_ = std::exchange(will_yield_, false) && !is_head_;
    if (yielding_) return deadline.or_after(kYieldNap);
    const Nanos nap = nap_;
    nap_ = std::min(2 * nap_, kLongestNap);
    return deadline.or_after(nap);
  }

  // Leaves the line without the lock, passing on whatever was meant for this waiter.
  void leave() {
    if (m_.is_orphan()) return;
    const NoCancel no_cancel(m_.is_thread());
    retry_until([this] { return try_guard(); });
    unlink();
    finish(Stage::kOutside);
  }

  // The same from a clean-up handler, whichever instruction the waiter had reached. Only in the few under the guard,
  // which cancellation cannot interrupt but a longjmp can, is there nothing safe to do.
  void abandon() {
    if (stage_ == Stage::kInLine) leave();
    if (stage_ == Stage::kGuarding) return;
    wakeups_.post();
    if (!m_.is_orphan()) m_.settle();
    if (stage_ == Stage::kOwner) gate_.give_back();
  }

 private:
  enum class Stage : std::uint8_t { kOutside, kInLine, kGuarding, kOwner };

  [[nodiscard]] WaitList list() const { return gate_.list(); }
  [[nodiscard]] GateTraits traits() const { return gate_.traits(); }
  [[nodiscard]] unsigned line() const { return traits().line; }

  void enter(Stage stage) {
    LOCK2_COMPILER_FENCE();
    stage_ = stage;
    LOCK2_COMPILER_FENCE();
  }

  bool try_guard() {
    enter(Stage::kGuarding);
    if (list().try_guard()) return true;
    enter(Stage::kInLine);
    return false;
  }

  void await_guard() const {
    retry_until([this] { return (load<kRelaxed>(list().flags()) & kGuard) == 0 || m_.is_orphan(); });
  }

  // Gives the lock back and returns false if the guard's holder is slow, or if the head should not be overtaken.
  bool leave_as_owner(bool overtaking) {
    if (m_.is_orphan()) return true;
    const NoCancel no_cancel(m_.is_thread());
    const bool guarded =
        try_guard() || poll_for(allowed_spin(usable_schedule(), kFewSteps), [this] { return try_guard(); });
    const bool keeps_lock = guarded && (!overtaking || overtake());
    if (keeps_lock) {
      unlink();
      finish(Stage::kOwner);
    } else {
      if (guarded) list().unguard();
      enter(Stage::kInLine);
      gate_.give_back();
    }
    return keeps_lock;
  }

  bool overtake() {
    if (!list().contains(line(), m_)) return true;
    const M& head = *list().oldest(line());
    if (&head == &m_) return true;
    // A waiter that yielded goes on if the head has not run since.
    if (head.due_at.get() > (yielding_ ? m_.due_at.get() : platform::spin_clock() - kStopped)) return false;
    change<kRelaxed>(list().flags(), want(line()) | head.head_flags | kCalled, 0);
    return true;
  }

  void unlink() {
    if (!list().contains(line(), m_)) return;
    // A head drops its flags while it is still in line: once the line is empty they may be a new head's. It also
    // drops the spinner's ask, which a stopped spinner would keep for ever.
    const std::uint32_t as_head = wake(line()) | want(line()) | m_.head_flags | kSpinnerWants | kCalled;
    const std::uint32_t own = (m_.nextwaitm == nullptr ? as_head : 0) | (hurries_ ? kHurry : 0);
    if ((load<kRelaxed>(list().flags()) & own) != 0) change<kRelaxed>(list().flags(), own, 0);
    if (M* successor = list().remove(line(), m_)) {
      change<kRelaxed>(list().flags(), kCalled, wake(line()) | successor->head_flags);
      store<kRelease>(successor->head, 1);
    }
  }

  void finish(Stage stage) {
    if (stage == Stage::kOwner && !traits().shared) {
      list().unguard();  // Its own unlock will wake the next head.
    } else {
      list().wake_heads_and_unguard(wakeups_);
    }
    enter(stage);
    wakeups_.post();
    m_.settle();
  }

  G gate_;
  M m_;
  Wakeups wakeups_;
  Stage stage_ = Stage::kOutside;
  bool hot_;
  bool hurries_ = false;
  bool is_head_ = false;
  bool will_yield_ = false;
  bool yielding_ = false;  // In the present nap.
  Stopwatch head_since_{0};
  Nanos nap_ = kFollowerNap;
};

}  // namespace lock2::internal
