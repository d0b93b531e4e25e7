// What a waiter does before it sleeps on the key. All of it is policy, which only delays.
#include <utility>

#include "lib/mutex/lock2.hpp"
#include "lib/policy/pace.hpp"
#include "lib/policy/tickets.hpp"
#include "lib/policy/trial.hpp"

namespace lock2::internal {

// Where there is a leader and yet the mutex lies idle, that leader may have stopped. If the mutex is reserved, it gets
// the time that a reservation is kept.
void LockWait::queue_at_turnstile() {
  const Pace pace(hints_.pace);
  const std::uint32_t releases = pace.releases();
  if (Key::in(key_).has(kHeld) || pace.sit_out(kMoment)) return turnstile_.enter();
  if (Key::in(key_).claim() >= kHandOff && turnstile_.enter_within(kGrace)) return;
  Key::in(key_).has(kHeld) || pace.releases() != releases ? turnstile_.enter() : turnstile_.take_over();
}

void LockWait::wait_for_turn() {
  takes_turns_ = heat_.is_hot() && trial::says_turns(hints_) && spin_time() != 0;
  if (!takes_turns_ && Ticket::spinners_in(hints_.tickets) < limits::kMostSpinners) return;
  const bool is_open = turnstile_.is_open();
  is_open ? turnstile_.enter() : queue_at_turnstile();
  // A thread that walks straight through may be the one that has just handed the mutex off.
  if (!is_open || Key::in(key_).claim() != kHandOff) gain_right(kHandOff);
  if (takes_turns_ && SpinCredit::for_locks().allows_spin())
    (void)Pace(hints_.pace).sit_out(kSpinsInTurn * spin_time());
  now_ = platform::spin_clock();
}

bool LockWait::spin() {
  lock2_spin_t schedule = lock2_spin_get();
  // Suspending a fiber is cheap, and the holder may be a fiber that needs this same thread.
  if (!parking_.is_thread()) schedule = {schedule.nanoseconds / 8, 0, 0, 0};
  Spin spin(schedule, now_);
  SpinCredit credit = SpinCredit::for_locks();
  if (spin.is_off() || credit.skips()) return false;
  const bool won = poll(spin);
  credit.record(won && !spin.has_yielded(),
                /*is_telling=*/spin.elapsed() > std::min<Nanos>(kMoment, schedule.nanoseconds / 8));
  return won;
}

// Each look costs the holder a cache miss. So only the first spinner looks often, and competes.
bool LockWait::poll(Spin& spin) {
  const Pace pace(hints_.pace);
  std::uint32_t count = pace.releases();
  Nanos moved_at = 0;
  Nanos first_since = 0;
  Ticket ticket(hints_.tickets);
  bool won = false;
  for (Nanos interval = 0; interval == 0 || spin.pause(interval);) {
    const Nanos elapsed = spin.elapsed();
    const unsigned ahead = ticket.place();
    const Key seen = Key::in(key_);
    if (std::exchange(count, pace.releases()) != count) moved_at = elapsed;
    if (ahead != 0) first_since = elapsed;

    // After a turn it always asks, so that the holder passes through its slow path and learns that it is hot too.
    const bool asks = ahead == 0 && (takes_turns_ || elapsed - first_since >= kMoment);
    const bool is_idle = elapsed - moved_at > kMoment;
    const bool competes = is_idle || (ahead == 0 && (!takes_turns_ || seen.has(kReservations)));
    won = competes && seen.is_open_to(std::max(right_, asks || is_idle ? kAsked : 0)) && take(seen);
    if (won) break;
    if (asks && seen.has(kHeld) && seen.claim() == 0) seen.replace(key_, seen.with(kAsked));
    interval = 1 + ahead * kPollPerPlace;
  }
  ticket.give_back();
  return won;
}

}  // namespace lock2::internal
