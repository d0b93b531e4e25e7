#include "lib/policy/plan.hpp"

#include "lib/core/commons.hpp"
#include "lib/policy/trial.hpp"

namespace lock2::internal {
namespace {

// A thread's heat rises by one each time it has to wait for the same lock again within kMoment of leaving a slow path,
// and falls by two otherwise. From kHot up, each step makes the turn four times as long. So a thread waits out a long
// turn only after it has shown that it would use a long one itself.
constexpr unsigned kHot = 3;
constexpr unsigned kHottest = kHot + 5;

// For each of the locks that hash there, the hold that a spinner last gave up on.
constinit std::array<Hint<std::uint64_t>, std::size_t{1} << limits::kTrialBits> stalls;

Hint<std::uint64_t>& stall_of(const Word& word) {
  return stalls[spread<limits::kTrialBits>(reinterpret_cast<std::uintptr_t>(&word))];
}

std::uint64_t present_hold(const Word& word) { return token(&word, Pace::of(word).releases); }

bool is_stalled(const Word& word) {
  const State seen = State::of(word);
  return seen.has(kSleeping) && seen.holder() == kLocked && stall_of(word).get() == present_hold(word);
}

}  // namespace

void note_stall(const Word& word) { stall_of(word).set(present_hold(word)); }

Plan::Plan(const Word& word, bool is_thread, Nanos now) : is_thread_(is_thread) {
  if (!is_thread) return;
  ThreadSlot& slot = this_thread_slot();
  const unsigned heat = slot.heat.get();
  const bool is_back = slot.last_lock.get() == &word && is_within(slot.left_at.get(), kMoment, now);
  slot.heat.set(is_back ? std::min(heat + 1, kHottest) : heat - std::min(heat, 2U));
  slot.last_lock.set(&word);
  has_just_woken_ = is_within(slot.woke_at.get(), kMoment, now);
  is_hot_ = slot.heat.get() >= kHot;
  const Trial* trial = is_hot_ ? Trial::advance(word, now) : nullptr;
  if (trial == nullptr || !trial->says_turns()) return;
  spins_ = !trial->has_long_sections();
  // The rest of the schedule is for the wait at the turn's end.
  const Nanos longest = Nanos{lock2_spin_get().nanoseconds} / 8 * 7;
  if (spins_) turn_ = std::min(2 * kMoment << 2 * (slot.heat.get() - kHot), longest);
}

// Turns are spun for only where sections are short. A thread that a signal has just woken has often preempted the
// signaller, which holds the mutex: spinning behind it made a barrier of 8 threads take a third longer.
Nanos Plan::patience() const {
  if (turn_ == 0 && !has_default_schedule()) return kSecond;
  return turn_ != 0 || has_just_woken_ ? 2 * kMoment : kLongestSection;
}

lock2_spin_t Plan::begin_spin(const Word& word, bool was_woken) const {
  SpinCredit credit(this_thread_slot().lock_misses);
  // One that was woken takes over, or the holder would pay to wake it again and again.
  if (!spins_ && !was_woken) return {};
  if (!credit.allows_spin()) {
    credit.record_skip();
    return {};
  }
  if (is_stalled(word)) {
    credit.record(/*won=*/false);
    return {};
  }
  // A fiber spins only briefly: suspending it is cheap, and the holder may be a fiber that needs this same thread.
  if (!is_thread_) return spin_up_to(kMoment);
  return turn_ != 0 ? spin_up_to(turn_ + kSpin) : plain_spin();
}

void Plan::end_spin(bool won, Nanos elapsed) const {
  // Count only wins that took a while: a quick one says nothing about long spins.
  if (!won || elapsed > (is_thread_ ? kMoment : 0)) SpinCredit(this_thread_slot().lock_misses).record(won);
  count(won ? Counter::kSuccessfulSpins : Counter::kFailedSpins);
}

// A cold thread does not wait for the turns of hot ones. Without that, its p99 wait behind four hogs is ten times as
// long. A fiber is woken together with a thread, and would lose to it every time.
bool Plan::sleeps_first(const Word& word, bool was_woken) const {
  return is_thread_ ? !is_hot_ && Trial::is_running(word, platform::spin_clock()) : was_woken;
}

}  // namespace lock2::internal
