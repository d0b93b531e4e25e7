#include "lib/mutex/lock2.hpp"

#include <utility>

#include "lib/assert.hpp"
#include "lib/events.hpp"
#include "lib/policy/fan_out.hpp"
#include "lib/policy/grace.hpp"
#include "lib/policy/pace.hpp"
#include "lib/policy/trial.hpp"

namespace lock2::internal {

LockWait::LockWait(std::uint32_t& key, lock2_hints_t* hints, const lock2_waiter_t* waiter, const Deadline& deadline,
                   std::uint32_t carried)
    : key_(key),
      hints_(hints != nullptr ? *hints : no_hints_),
      deadline_(deadline),
      parking_(waiter),
      carried_(carried),
      heat_(waiter == nullptr ? Heat::at_wait(&key, now_) : Heat()) {}

// The speculative CAS has failed. Spin with procyield, then with osyield if the schedule has yields, then sleep, and
// when woken start again.
int LockWait::lock2() {
  if (parking_.is_thread() && !deadline_.is_set()) wait_for_turn();
  int result = 0;
  while ((result = step()) == EINPROGRESS) woke(parking_.sleep(asleep_in_.bits, timeout()));
  return result;
}

int LockWait::step() {
  if (may_spin_ && spin()) return acquired();
  for (;;) {
    const Key seen = Key::in(key_);
    if (seen.is_open_to(std::max(right_, kAsked))) {
      if (take(seen)) return acquired();
    } else if (deadline_.has_passed()) {
      Grace().spin_while([this] { return Key::in(key_).awaits_starving(); });
      return give_up();
    } else if (prepare_sleep(seen)) {
      return EINPROGRESS;
    }
  }
}

// Returns false if the key has changed.
//
// An unlock's plain store may overwrite a flag that has just gone up. The alert makes that unlock wake a sleeper,
// unless its store is still in the CPU's buffer. For that case, a waiter that raises the flag carries it from then on,
// and one that carries it naps before it sleeps with no timer. The others can rely on that one, but not if it is a
// fiber, which may need their own thread to run.
bool LockWait::prepare_sleep(Key seen) {
  // A cold thread does not wait for the turns of hot ones.
  const bool is_urgent = !heat_.is_hot() && trial::is_running(hints_, now_);
  const std::uint32_t starving = is_starving() ? kStarving : 0;
  asleep_in_ = seen.with(kSleeping | starving);
  if (seen.has(kHeld) && seen.claim() < kHandOff) asleep_in_ = asleep_in_.with_claim(is_urgent ? kUrgent : 0);
  if (asleep_in_ != seen && !seen.replace(key_, asleep_in_)) return false;
  raised_starving_ = starving;
  add<kSeqCst>(alerts_of(&key_), 1);
  if (seen.has(kHeld)) gain_sleepers_right();

  // With kStarving up alone, the last unlock was a CAS and so will the next be: the flag is safe and needs no carrier.
  // A carrier that timed out would wake the oldest sleeper in vain, and so send it to the back of the queue.
  if (!seen.has(kSleeping | kStarving)) carried_ |= kSleeping;
  LOCK2_ASSERT(seen.has(kHeld) || seen.claim() > right_);  // Otherwise no wake-up or timer might come.
  const bool is_settled = has_napped_ && seen.has(kSleeping);
  const bool naps = (carried_ & kSleeping) != 0 || turnstile_.leads() || (parking_.is_thread() && has_fibers(&key_));
  timer_ = !seen.has(kHeld) ? kGrace : naps && !is_settled ? kNap : 0;
  has_napped_ = false;
  // A racing store has usually arrived by the time the kernel compares the key. So wait as long if it does not.
  if (parking_.is_thread() && parking_.uses_m() && !seen.has(kSleeping)) Spin(kMoment).pause(kMoment / 4);
  if (!parking_.prepare(key_, asleep_in_.bits)) return false;
  if (std::exchange(was_woken_, false)) count(Counter::kFutileWakeups);
  return true;
}

void LockWait::woke(Sleep how) {
  was_woken_ = how == Sleep::kWoken;
  if (was_woken_ && Key::in(key_).has(kStarving)) parking_.let_fibers_catch_up();
  now_ = platform::spin_clock();
  may_spin_ = how != Sleep::kTimedOut;
  const bool has_timer_ended = how == Sleep::kTimedOut && !deadline_.has_passed();
  has_napped_ = has_timer_ended && timer_ == kNap;
  if (was_woken_) carried_ |= kSleeping;
  if (was_woken_) ++wakeups_;
  // A hand-off is for a waiter that was there before it. One that has lain unused for kGrace is for anybody.
  if (was_woken_) gain_sleepers_right();
  if (has_timer_ended || how == Sleep::kInterrupted || is_starving()) gain_right(kUrgent);
  // A hand-off that lay unused may be for a starving waiter that has gone. One that has not will ask again.
  if (has_timer_ended) Key::update(key_, [](Key seen) { return seen.has(kHeld) ? seen : seen.without(kStarving); });
  // Behind a holder that stays this long, there are no turns to wait for.
  if (has_napped_) turnstile_.open();
}

int LockWait::give_up() {
  if (parking_.leave()) carried_ |= kSleeping;
  if (try_take(key_, kReservations, carried_)) return acquired();
  const auto lower = [this](std::uint32_t flags) {
    Key::update(key_, [flags](Key seen) { return seen.has(kHeld) ? seen.without(flags) : seen; });
  };
  lower(kReservations | raised_starving_);
  turnstile_.open();
  // Another waiter has to carry the flag now. With none, it comes down, or a newcomer would rely on a nap that nobody
  // takes. Waking one first means that a jump out of here strands no sleeper.
  if (carried_ != 0 && unpark(&key_, 1) == 0) {
    lower(kSleeping | kStarving);
    unpark(&key_, 1);
  }
  return ETIMEDOUT;
}

int LockWait::acquired() {
  LOCK2_ASSERT(Key::in(key_).has(kHeld));
  // An M may have been woken after it last looked.
  if (parking_.leave()) Key::update(key_, [](Key seen) { return seen.with(kSleeping); });
  turnstile_.leave();
  now_ = platform::spin_clock();
  if (has_napped_) count(Counter::kRescues);
  if (right_ != 0) Pace(hints_.pace).start_turn(now_);
  if (heat_.is_hot()) trial::judge(hints_, now_);
  Heat::note_departure(now_);
  return 0;
}

// A sleeper that is woken in vain goes to the back of the queue. If that keeps happening, it has every release handed
// off, oldest sleeper first, until its own turn. So does Go's sync.Mutex.
bool LockWait::is_starving() const { return wakeups_ >= limits::kMostLosses && !is_within(began_, kLongestTurn, now_); }

bool LockWait::take(Key seen) {
  LOCK2_ASSERT(!seen.has(kHeld) && (carried_ & ~(kSleeping | kCrowd)) == 0);
  return seen.replace(key_, seen.without(kReservations | raised_starving_).with(kHeld | carried_));
}

namespace {

// Whether the leader has been waiting for so long that it probably needs this thread's CPU. If so, this thread's turn
// ends.
bool ends_turn(const std::uint32_t& key, lock2_hints_t& hints) {
  Pace pace(hints.pace);
  if (pace.releases() % LOCK2_CHECKPOINT != 0 || Turnstile(hints.turnstile).is_open()) return false;
  const Nanos now = platform::spin_clock();
  if (!pace.is_overdue(now)) return false;
  pace.start_turn(now);
  Heat::note_turn(&key);
  return true;
}

}  // namespace

std::optional<unsigned> try_unlock2(std::uint32_t& key, lock2_hints_t* hints, Key seen, std::uint32_t upper,
                                    const std::uint32_t* first) {
  LOCK2_ASSERT(seen.has(kHeld));
  Key next = seen.without(kHeld | kSleeping | kCrowd | kOffered).with_upper(upper);
  // With no sleeper left, the starving one has gone.
  if (!seen.has(kSleeping)) next = next.without(kStarving);
  if (next.has(kStarving) || (seen.claim() < kHandOff && hints != nullptr && ends_turn(key, *hints))) {
    next = next.with_claim(kHandOff);
  }
  if (!seen.replace(key, next)) return std::nullopt;
  // The mutex may be freed from here on. Only its address is used.

  if (!seen.has(kSleeping | kCrowd) && !next.has(kReservations) && first == nullptr) return 0;
  report_contended_release(&key);
  if (first != nullptr) unpark(first, kAll);
  // An urgent waiter may be behind a few hot ones in the queue. A starving one could lose to those every time.
  const unsigned woken = seen.has(kSleeping) ? unpark(&key, next.claim() == kUrgent ? limits::kFanOut : 1) : 0;
  if (seen.has(kCrowd)) unpark_requeued(crowd_of(&key), take_fan_out());
  Heat::note_departure(platform::spin_clock());
  return woken;
}

void unlock2(std::uint32_t& key, lock2_hints_t* hints) {
  for (Key seen{}; (seen = Key::in(key)).has(kHeld) && !try_unlock2(key, hints, seen, seen.upper());) {
  }
}

}  // namespace lock2::internal

void lock2_key_wake_missed(const std::uint32_t* key) { lock2::internal::fence_and_unpark(key, 1); }
