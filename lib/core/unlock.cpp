#include "lib/core/unlock.hpp"

#include <utility>

#include "lib/events.hpp"
#include "lib/policy/plan.hpp"

namespace lock2::internal {
namespace {

// Returns true, and starts the next turn, if the sleepers have been kept waiting for long enough.
bool ends_turn(Word& word) {
  const Nanos now = platform::spin_clock();
  if (!is_overdue(Pace::of(word).turn_length(now), now)) return false;
  start_turn(word, now);
  return true;
}

// Two threads that are woken together race, which would lose the order of priorities that glibc keeps.
unsigned most_woken() { return platform::replaces_libc() ? 1 : 2; }

}  // namespace

std::uint32_t Release::wake_successor(bool is_checkpoint) {
  const State seen = State::of(word_);
  Waiters waiters = Waiters::of(word_);
  if (waiters.waking != 0 && woke_nobody(word_, seen)) {
    waiters = edit_fields<Waiters>(word_.waiters, [](Waiters& edited) { edited.forget_sleepers(); });
  }
  notice_ = Notice(word_, waiters);
  const bool has_sleepers = seen.has(kSleeping | kReadersSleeping) || waiters.waking != 0;
  if (is_checkpoint && !has_sleepers && waiters.spinners() == 0) {
    State::update(word_, [](State state) { return state.without(kContended); });
  }

  const bool first_sleeps = seen.has(kReadersSleeping) && waiters.first_sleeps != 0;
  // A spinner that asked is about to hold the lock, so wake a sleeper now, and spare its first unlock the call.
  Waiters remaining = waiters;
  if (seen.has(kAsked) && !first_sleeps) remaining.return_ticket(remaining.serving);
  unsigned count = std::min(sleepers_needed(seen, remaining), most_woken());

  const bool is_overdue = has_sleepers && ends_turn(word_);
  // A woken sleeper that has not come by now either needs this thread's CPU, or will never come.
  const bool is_late = is_overdue && waiters.waking != 0;
  if (is_late) edit_fields<Waiters>(word_.waiters, [](Waiters& edited) { edited.waking = 0; });
  if (first_sleeps || refills(seen, waiters, word_) || (is_overdue && !is_late && seen.has(kSleeping)))
    count = std::max(count, 1U);
  if (count != 0) wake_sleepers(count);

  // A first sleeper that is overdue has been woken, and can queue with any spinners.
  const bool hands_off = waiters.spinners() == 0 && (waiters.sleepers != 0 || seen.has(kReadersSleeping)) &&
                         (is_overdue || (first_sleeps && seen.has(kAsked)));
  const std::uint32_t holder = hands_off          ? (first_sleeps ? kForFlags : kHandedOff)
                               : seen.has(kAsked) ? kReserved
                                                  : kFree;
  if (holder != kFree) serves_waiter_ = true;
  return holder;
}

// `waking` goes up before the key changes. A waiter on its way to sleep may see that count and rely on another waiter
// being awake, when the wake-up is really for itself. With this order it either finds the key changed, or is asleep in
// time to be woken.
void Release::wake_sleepers(unsigned count) {
  const Waiters waiters = edit_fields<Waiters>(word_.waiters, [count](Waiters& edited) { edited.add_waking(count); });
  const bool wakes_all = waiters.sleepers <= waiters.waking;
  const State before = State::update(word_, [wakes_all](State state) {
    return state.after_wakeup().without(wakes_all ? kSleeping | kDeep : 0).with(kContended);
  });
  wakeups_ = before.after_wakeup().wakeups();
  // The first sleeper normally uses up one of the `count` wake-ups. It may have vanished, so it does not when some
  // sleeper has no timer.
  const bool first_sleeps = before.has(kReadersSleeping) && !before.has(kDeep) && waiters.first_sleeps != 0;
  // A reader that sleeps on the key could take a wake-up that is meant for a writer.
  on_key_ = wakes_all || before.has(kReadersDeep) ? kAll : count - (first_sleeps ? 1 : 0);
  serves_waiter_ = waiters.sleepers != 0;
  // No timer would make up for it if this thread stopped between its release and the wake-up.
  if (before.has(kDeep)) deliver();
}

State Release::waking_readers(State next) {
  if (!next.has(kReadersSleeping)) return next;
  on_flags_ = serves_waiter_ = true;
  if (!next.has(kReadersDeep)) return next.after_wakeup().without(kReadersSleeping);
  on_key_ = kAll;
  return next.after_wakeup();
}

void Release::wake_deep_readers() {
  if (State::of(word_).has(kReadersDeep)) wake_readers();
}

bool Release::wake_readers() {
  State::update(word_, [this](State seen) { return waking_readers(seen).without(kReadersSleeping | kReadersDeep); });
  return deliver();
}

bool Release::deliver() {
  const bool found_on_flags = std::exchange(on_flags_, false) && unpark(&word_.flags, kAll) != 0;
  if (on_key_ != 0 && unpark(&word_.key, std::exchange(on_key_, 0)) == 0) {
    store<kRelaxed>(bucket_of(&word_).nobody, token(&word_, wakeups_));
  }
  return found_on_flags;
}

void Release::finish(bool has_readers) {
  const bool missed = load<kRelaxed>(parkings_of(&word_)) != parkings_;
  notice_.send();
  if (serves_waiter_) report_contended_release(&word_);
  deliver();
  if (missed) wake_missed(word_, has_readers);
  if (serves_waiter_) note_departure(platform::spin_clock());
}

void release_to_queue(Word& word, Waiters waiters, std::uint32_t parkings_seen, bool has_readers) {
  const Notice notice(word, waiters);
  const bool missed = lock2_word_store_free(&word, &parkings_of(&word), parkings_seen);
  notice.send();
  if (missed) wake_missed(word, has_readers);
  // It may have retaken the lock many times past the queue, with no other slow path to note the time.
  note_departure(platform::spin_clock());
}

void wake_missed(const Word& word, bool has_readers) {
  // A fence: the release must be visible before it finds the line empty.
  lock2_atomic_add_u64(&bucket_of(&word).joins, 0);
  unpark(&word.flags, kAll);
  unpark(&word.key, has_readers ? kAll : most_woken());
}

}  // namespace lock2::internal

void lock2_word_wake_missed(const lock2_word_t* word) { lock2::internal::wake_missed(*word, /*has_readers=*/true); }
