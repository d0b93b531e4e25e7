// Time is cut into windows, and each gives a `period`: the logarithm of the time from one release to the next. The way
// that won last is kept for some windows. Then the other way gets two: one to settle in, and one that is measured.
#include "lib/policy/trial.hpp"

#include <algorithm>

#include "lib/policy/pace.hpp"

namespace lock2::internal::trial {
namespace {

constexpr unsigned kTickBits = 13;
constexpr std::uint32_t kTickMask = 0xfff;

// How many windows the winner is kept for.
constexpr std::uint32_t kNewWinnerStays = 8;
constexpr std::uint32_t kOldWinnerStays = 40;

// A period has 16 steps for each doubling of the time, from 1 ns.
constexpr std::uint32_t period_of(Nanos time, std::uint32_t releases) {
  const auto sixteenths = static_cast<std::uint32_t>(std::max<Nanos>(16 * time / releases, 17));
  const auto doublings = static_cast<std::uint32_t>(std::bit_width(sixteenths)) - 5;
  return std::min(16 * doublings + (sixteenths >> doublings) - 16, 255U);
}

Nanos window_length(TurnstileWord seen, Nanos now) {
  return (now - (Nanos{seen.began} << kTickBits)) & ((Nanos{kTickMask + 1} << kTickBits) - 1);
}

// With long sections, a thread that waits out a turn sleeps and frees its CPU, so competing has to be 30% faster.
// Elsewhere a tie goes to competing, which keeps waits short.
bool turns_win(std::uint32_t in_turns, std::uint32_t competing) {
  return competing > period_of(kMoment, 1) ? in_turns < competing + 6 : in_turns + 2 < competing;
}

TurnstileWord after_window(TurnstileWord word, std::uint32_t period) {
  const bool has_turns = word.takes_turns != 0;
  if (word.windows_left >= 2 || word.period == 0) {
    word.period = period & 0xff;
    word.windows_left = (std::max<std::uint32_t>(word.windows_left, 2) - 1) & 0x3f;
    if (word.windows_left == 1) word.takes_turns = has_turns ? 0 : 1;
  } else if (word.windows_left == 1) {
    word.windows_left = 0;
  } else {
    const bool turns = has_turns ? turns_win(period, word.period) : turns_win(word.period, period);
    word.windows_left = turns == has_turns ? kNewWinnerStays : kOldWinnerStays;
    word.takes_turns = turns ? 1 : 0;
  }
  return word;
}

}  // namespace

bool is_running(const lock2_hints_t& hints, Nanos now) {
  const TurnstileWord seen = TurnstileWord::in(hints.turnstile);
  return seen.began != 0 && window_length(seen, now) < kNap;
}

void judge(lock2_hints_t& hints, Nanos now) {
  Pace pace(hints.pace);
  const TurnstileWord seen = TurnstileWord::in(hints.turnstile);
  const Nanos length = window_length(seen, now);
  const bool has_enough = pace.releases() >= limits::kTrialReleases;
  if (length < limits::kTrialMicroseconds * kMicrosecond || (!has_enough && length < kNap)) return;
  // A window that took very long had a pause in it, and is not counted.
  TurnstileWord next = has_enough && length < 2 * kNap ? after_window(seen, period_of(length, pace.releases())) : seen;
  next.began = static_cast<std::uint32_t>(now >> kTickBits) & kTickMask;
  if (seen.replace(hints.turnstile, next)) pace.reset_releases();
}

}  // namespace lock2::internal::trial
