#include "lib/policy/turnstile.hpp"

#include "lib/park/park.hpp"
#include "lib/policy/tuning.hpp"

namespace lock2::internal {

using enum TurnstileWord::State;

void Turnstile::enter() {
  if (!enter_within(kTurnstileTimeout)) take_over();
}

bool Turnstile::enter_within(Nanos time) {
  Parking parking(nullptr);
  for (Sleep how = Sleep::kChanged;;) {
    const TurnstileWord seen = TurnstileWord::in(word_);
    if (seen.state == kVacant || (how == Sleep::kWoken && seen.state == kPassed)) {
      if (try_to_lead(seen)) return true;
      continue;
    }
    // A signal ends the wait too, or a periodic one would keep starting the timer again.
    if (how != Sleep::kChanged) return how == Sleep::kWoken;
    TurnstileWord asleep = seen;
    if (seen.state == kLed) asleep.state = kQueued;
    if (seen.state != kLed || seen.replace(word_, asleep)) {
      how = parking.park(word_, asleep.bits(), {Timeout::Kind::kRelative, time});
    }
  }
}

void Turnstile::take_over() {
  if (const TurnstileWord seen = TurnstileWord::in(word_); seen.state != kVacant) try_to_lead(seen);
}

bool Turnstile::try_to_lead(TurnstileWord seen) {
  TurnstileWord next = seen;
  next.state = seen.state == kVacant ? kLed : kQueued;
  ++next.leader;
  if (!seen.replace(word_, next)) return false;
  number_ = next.leader;
  leads_ = true;
  return true;
}

template <class Change>
TurnstileWord::State Turnstile::change_state(Change change) {
  for (;;) {
    const TurnstileWord seen = TurnstileWord::in(word_);
    if (seen.leader != number_ || seen.state == kVacant) return kVacant;
    TurnstileWord next = seen;
    next.state = change(seen.state);
    if (seen.replace(word_, next)) return seen.state;
  }
}

// Passing the lead straight to a sleeper keeps the thread that has just had its turn from taking it again.
void Turnstile::leave() {
  if (!leads_) return;
  const auto before = change_state([](TurnstileWord::State state) { return state == kLed ? kVacant : kPassed; });
  if (before == kQueued && unpark(&word_, 1) == 0) open();
  leads_ = false;
}

void Turnstile::open() {
  if (leads_ && change_state([](TurnstileWord::State /*state*/) { return kVacant; }) >= kQueued) unpark(&word_, kAll);
  leads_ = false;
}

}  // namespace lock2::internal
