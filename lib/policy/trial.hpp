// Whether a lock's hot waiters compete or take turns. No threshold can tell which is faster, since that depends on how
// much data moves and on how far it has to go. So each lock tries the other way now and then, and counts releases.
#pragma once

#include "lib/core/word.hpp"
#include "lib/policy/spin.hpp"

namespace lock2::internal {

// One lock's experiment. Waiters update it without exclusion: a race can only spoil one decision.
class alignas(64) Trial {
 public:
  // Null if another lock that is in use has its place in the table.
  static const Trial* advance(const Word& word, Nanos now);

  // Whether a hot waiter has come to the lock lately.
  static bool is_running(const Word& word, Nanos now);

  [[nodiscard]] bool says_turns() const { return turns_.get(); }

  // Whether sections are so long that a spinner costs more than the wake-ups that it would save.
  [[nodiscard]] bool has_long_sections() const { return period_.get() > kPeriodScale * kMoment; }

 private:
  static constexpr std::uint32_t kPeriodScale = 16;

  static Trial& of(const Word& word);
  void begin(const Word& word, Nanos now);
  void judge(std::uint32_t period);

  Hint<const void*> lock_;
  Hint<Nanos> began_;
  Hint<std::uint32_t> releases_;  // The lock's count at that time.
  Hint<std::uint32_t> period_;    // From one release to the next, in the way that won last.
  Hint<unsigned> stay_;           // How many measurements that way is kept for.
  Hint<unsigned> left_;           // Of those. At 0 the other way is on trial.
  Hint<bool> turns_;
  Hint<bool> is_settled_;
};

}  // namespace lock2::internal
