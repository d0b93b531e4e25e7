// Whether a fat monitor would be faster thin. It decides only speed.
//
// When a monitor changes threads, a thin one moves the object's cache line, and a fat one the record's too. Fat pays
// while threads queue, or while one thread enters many times in a row. It does not when most entries find the monitor
// free, and come from another thread than the last entry did.
#pragma once

#include "lib/limits.hpp"
#include "lib/thread_slot.hpp"

namespace lock2::internal::monitor {

// Only the record's owner uses it.
class Traffic {
 public:
  void note_entry(std::uintptr_t thread, bool has_waited) {
    const auto owner = static_cast<std::uint32_t>(spread<32>(thread));
    if (owner != last_owner_ && !has_waited) {
      score_ += 2;
    } else if (score_ != 0) {
      --score_;
    }
    last_owner_ = owner;
  }

  [[nodiscard]] bool favors_thin() const { return score_ > limits::kScoreToThin; }
  void forget() { score_ = 0; }

 private:
  std::uint32_t last_owner_;
  std::uint32_t score_;
};

}  // namespace lock2::internal::monitor
