#include "lib/core/unlock.hpp"

#include <utility>

#include "lib/events.hpp"
#include "lib/policy/turns.hpp"

namespace lock2::internal {

std::uint32_t Release::wake_successor(bool is_checkpoint) {
  const State seen = State::of(word_);
  Waiters waiters = Waiters::of(word_);
  const bool has_sleepers = seen.has(kSleeping | kReadersSleeping) || waiters.waking != 0;
  if (waiters.waking != 0 && woke_nobody(word_, seen)) {
    waiters = edit_fields<Waiters>(word_.waiters, [](Waiters& edited) { edited.forget_sleepers(); });
  }
  unsigned count = sleepers_needed(seen, waiters);
  // Two threads that are woken together race, which would lose the order of their priorities.
  if (platform::replaces_libc()) count = std::min(count, 1U);

  bool is_overdue = false;
  if (has_sleepers && (is_checkpoint || count != 0 || seen.has(kReadersSleeping))) {
    const Nanos now = platform::spin_clock();
    // The jitter keeps it from falling in step with the line, and passing over one sleeper every time.
    is_overdue = Pace::of(word_).turn_length(now) > kLongestTurn + (now >> 4) % 16 * kLongestTurn / 32;
    if (is_overdue) edit_fields<Pace>(word_.pace, [now](Pace& pace) { pace.start_turn(now); });
  }
  // A woken sleeper that has not come by now either needs this thread's CPU, or will never come.
  const bool is_late = is_overdue && waiters.waking != 0;
  if (is_overdue && !is_late && seen.has(kSleeping)) count = std::max(count, 1U);
  if (is_late) edit_fields<Waiters>(word_.waiters, [](Waiters& edited) { edited.waking = 0; });
  if (count != 0) wake_sleepers(seen, count);
  if (is_checkpoint && !has_sleepers && waiters.spinners() == 0) {
    State::update(word_, [](State state) { return state.without(kContended); });
  }

  const bool hands_off = is_overdue && waiters.spinners() == 0;
  const std::uint32_t holder = seen.has(kAsked) ? kReserved : hands_off ? kHandedOff : kFree;
  if (holder != kFree) serves_waiter_ = true;
  return holder;
}

// The count of the waking goes up before the key changes. So a waiter that is on its way to sleep, and takes that
// count for somebody else's, either finds the key changed or is there to be woken.
void Release::wake_sleepers(State seen, unsigned count) {
  const Waiters waiters = edit_fields<Waiters>(word_.waiters, [count](Waiters& edited) {
    edited.add_waking(std::min<unsigned>(count, edited.sleepers - std::min<unsigned>(edited.waking, edited.sleepers)));
  });
  const bool wakes_all = waiters.sleepers <= waiters.waking;
  const State before = State::update(word_, [wakes_all](State state) {
    return state.after_wakeup().without(wakes_all ? kSleeping | kDeep : 0).with(kContended);
  });
  wakeups_ = before.after_wakeup().wakeups();
  // A reader that sleeps on the key could take a wake-up that is meant for a writer.
  on_key_ = wakes_all || before.has(kReadersDeep) ? kAll : count;
  serves_waiter_ = waiters.sleepers != 0;
  // No timer would make up for it if this thread stopped between its release and the wake-up.
  if (seen.has(kDeep) && (wakes_all || waiters.spinners() + waiters.nappers == 0)) deliver();
}

void Release::wake_readers() {
  const State before = State::update(word_, [](State state) {
    return state.has(kReadersSleeping) ? state.after_wakeup().without(kReadersSleeping | kReadersDeep) : state;
  });
  if (!before.has(kReadersSleeping)) return;
  on_flags_ = serves_waiter_ = true;
  if (!before.has(kReadersDeep)) return;
  on_key_ = kAll;
  deliver();
}

void Release::deliver() {
  if (std::exchange(on_flags_, false)) unpark(&word_.flags, kAll);
  if (on_key_ != 0 && unpark(&word_.key, std::exchange(on_key_, 0)) == 0) {
    store<kRelaxed>(bucket_of(&word_).nobody, token(&word_, wakeups_));
  }
}

void Release::finish(bool has_readers) {
  const bool missed = load<kRelaxed>(parkings_of(&word_)) != parkings_;
  if (serves_waiter_) report_contended_release(&word_);
  deliver();
  if (missed) wake_missed(word_, has_readers);
  if (serves_waiter_) note_departure(platform::spin_clock());
}

void wake_missed(const Word& word, bool has_readers) {
  if (has_readers) unpark(&word.flags, kAll);
  unpark(&word.key, has_readers ? kAll : 1);
}

}  // namespace lock2::internal

void lock2_word_wake_missed(const lock2_word_t* word) { lock2::internal::wake_missed(*word, /*has_readers=*/true); }
