#include "lib/policy/trial.hpp"

namespace lock2::internal {
namespace {

// A measurement needs this much time and this many releases, and is void if it takes much longer.
constexpr Nanos kShortestTrial = limits::kTrialMicroseconds * kMicrosecond;
constexpr std::uint32_t kFewestReleases = limits::kTrialReleases;
constexpr Nanos kLongestTrial = kNap;

// The way that wins again is kept for longer each time, up to this many measurements.
constexpr unsigned kLongestStay = 64;

constexpr unsigned kTrialBits = limits::kTrialBits;
constinit std::array<Trial, std::size_t{1} << kTrialBits> trials;

}  // namespace

Trial& Trial::of(const Word& word) { return trials[spread<kTrialBits>(reinterpret_cast<std::uintptr_t>(&word))]; }

bool Trial::is_running(const Word& word, Nanos now) {
  return of(word).lock_.get() == &word && is_within(of(word).began_.get(), kLongestTrial, now);
}

const Trial* Trial::advance(const Word& word, Nanos now) {
  Trial& trial = of(word);
  if (trial.lock_.get() == nullptr || !is_within(trial.began_.get(), kLongestTrial, now)) {
    if (trial.lock_.get() != &word) {
      trial.lock_.set(&word);
      trial.turns_.set(false);
      trial.stay_.set(1);
      trial.left_.set(1);
    }
    trial.begin(word, now);
  }
  if (trial.lock_.get() != &word) return nullptr;
  const Nanos elapsed = now - trial.began_.get();
  if (elapsed < kShortestTrial) return &trial;
  const std::uint32_t releases = (Pace::of(word).releases - trial.releases_.get()) % Pace::kReleases;
  if (releases < kFewestReleases) return &trial;
  trial.begin(word, now);
  trial.judge(static_cast<std::uint32_t>(kPeriodScale * elapsed / releases));
  return &trial;
}

void Trial::begin(const Word& word, Nanos now) {
  began_.set(now);
  releases_.set(Pace::of(word).releases);
}

void Trial::judge(std::uint32_t period) {
  if (left_.get() != 0) {
    left_.set(left_.get() - 1);
    period_.set(period);
    if (left_.get() == 0) turns_.set(!turns_.get());
    is_settled_.set(false);
    return;
  }
  // The first measurement of the other way is skipped, since most waiters in it were planned the old way.
  if (!is_settled_.get()) return is_settled_.set(true);
  // With long sections, a thread that waits out a turn sleeps and frees its CPU. So there, competing wins only if it is
  // 1.5 times as fast. Elsewhere a tie goes to competing: threads that wait out turns on another lock make it a tie.
  const std::uint32_t competing = turns_.get() ? period_.get() : period;
  const std::uint32_t in_turns = turns_.get() ? period : period_.get();
  const bool turns_win = in_turns < (has_long_sections() ? competing + competing / 2 : competing - competing / 8);
  stay_.set(turns_win == turns_.get() ? 2 : std::min(4 * stay_.get(), kLongestStay));
  left_.set(stay_.get());
  turns_.set(turns_win);
}

}  // namespace lock2::internal
