#include "lib/policy/turns.hpp"

namespace lock2::internal {
namespace {

// Each return within kMoment warms a thread by one degree, and any other halves its heat. From kHot up, each degree
// doubles the turn, so a thread waits out a long one only when it has shown that it can use one.
constexpr unsigned kHot = 3;
constexpr unsigned kHottest = kHot + 8;

// A measurement needs this much time and this many releases, and is void if it takes much longer.
constexpr Nanos kShortestTrial = kTinyLimits ? kMicrosecond : 100 * kMicrosecond;
constexpr std::uint32_t kFewestReleases = kTinyLimits ? 2 : 128;
constexpr Nanos kLongestTrial = 2 * kMillisecond;

// The way that won is kept for twice as many measurements each time, up to this many.
constexpr unsigned kLongestStay = 64;

// One lock's experiment. Waiters update it without exclusion: a race can only spoil one decision.
class alignas(64) Trial {
 public:
  bool says_turns(const Word& word, Nanos now) {
    if (!is_within(began_.get(), kLongestTrial, now)) {
      if (lock_.get() != &word) start_for(word);
      begin(word, now);
    }
    if (lock_.get() != &word) return false;
    if (!is_within(began_.get(), kShortestTrial, now)) {
      const std::uint32_t releases = (Pace::of(word).releases - releases_.get()) % Pace::kReleases;
      const auto period = static_cast<std::uint32_t>(16 * (now - began_.get()) / std::max(releases, 1U));
      if (releases >= kFewestReleases) {
        begin(word, now);
        judge(period);
      }
    }
    return turns_.get();
  }

 private:
  void start_for(const Word& word) {
    lock_.set(&word);
    turns_.set(false);
    stay_.set(1);
    left_.set(1);
  }

  void begin(const Word& word, Nanos now) {
    began_.set(now);
    releases_.set(Pace::of(word).releases);
  }

  // `period` is the time from one release to the next, in the way that was in force.
  void judge(std::uint32_t period) {
    if (left_.get() != 0) {
      left_.set(left_.get() - 1);
      period_.set(period);
      if (left_.get() == 0) turns_.set(!turns_.get());
      return;
    }
    const bool challenger_wins = period < period_.get();
    if (!challenger_wins) turns_.set(!turns_.get());
    stay_.set(challenger_wins ? 2 : std::min(4 * stay_.get(), kLongestStay));
    left_.set(stay_.get());
  }

  Hint<const void*> lock_;
  Hint<Nanos> began_;
  Hint<std::uint32_t> releases_;  // The lock's count at that time.
  Hint<std::uint32_t> period_;    // Of the way that won last.
  Hint<unsigned> stay_;
  Hint<unsigned> left_;  // Of the stay. At 0 the other way is on trial.
  Hint<bool> turns_;
};

constexpr unsigned kTrialBits = 8;
constinit std::array<Trial, std::size_t{1} << kTrialBits> trials;

}  // namespace

Nanos turn_to_wait(const Word& word, Nanos now) {
  ThreadSlot& slot = this_thread_slot();
  const bool came_back = is_within(slot.left_at.get(), kMoment, now);
  const unsigned heat = came_back ? std::min(slot.heat.get() + 1, kHottest) : slot.heat.get() / 2;
  slot.heat.set(heat);
  if (heat < kHot) return 0;
  if (!trials[spread<kTrialBits>(reinterpret_cast<std::uintptr_t>(&word))].says_turns(word, now)) return 0;
  // The rest of the schedule is for the wait at the turn's end.
  return std::min<Nanos>(kMicrosecond << (heat - kHot), lock2_spin_get().nanoseconds / 8 * 7);
}

}  // namespace lock2::internal
