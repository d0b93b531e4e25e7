// Spinners behind the first do not poll the lock, since every look takes its cache line from the holder. Each
// spins on a line of its own in the commons, as in Anderson's array lock, until a release tells it that it is first.
// On 32 simulated cores, a busy mutex is up to a third faster for it.
//
// A notification is only a hint. It may be missed, or meant for another lock, so the spinner also looks now and then.
#pragma once

#include "lib/core/commons.hpp"
#include "lib/core/word.hpp"
#include "lib/policy/spin.hpp"

namespace lock2::internal {

inline std::uint32_t& spin_line_of(const Word& word, unsigned ticket) {
  auto& lines = commons().spin_lines;
  return lines[(spread<16>(reinterpret_cast<std::uintptr_t>(&word)) + ticket) % lines.size()].notice;
}

// Make it while the lock is sure to exist. `send` does not touch the lock.
class Notice {
 public:
  Notice() = default;
  Notice(const Word& word, Waiters waiters)
      : line_(waiters.spinners() == 0 ? nullptr : &spin_line_of(word, waiters.serving)),
        releases_(Pace::of(word).releases) {}

  void send() const {
    if (line_ != nullptr) store<kRelaxed>(*line_, releases_);
  }

 private:
  std::uint32_t* line_ = nullptr;
  std::uint32_t releases_ = 0;  // It differs from the last notice's.
};

class LocalSpin {
 public:
  LocalSpin(Word& word, unsigned ticket) : word_(word), line_(spin_line_of(word, ticket)) {}

  // Waits for a notice that is later than its last return, or for `limit`. Returns false if the schedule has run out.
  bool wait(Spin& spin, Nanos limit) {
    if (seen_ == kNotSeen) {
      seen_ = load<kRelaxed>(line_);
      return true;
    }
    for (const Nanos from = spin.now(); spin.pause();) {
      if (const std::uint32_t notice = load<kRelaxed>(line_); notice != seen_) {
        seen_ = notice;
        // It is about to take the lock. Fetching the line with a write saves the second miss that a read would leave.
        add<kRelaxed>(word_.pace, 0);
        return true;
      }
      if (!is_within(from, limit, spin.now())) return true;
    }
    return false;
  }

 private:
  static constexpr std::uint32_t kNotSeen = Pace::kReleases;

  Word& word_;
  const std::uint32_t& line_;
  std::uint32_t seen_ = kNotSeen;
};

}  // namespace lock2::internal
