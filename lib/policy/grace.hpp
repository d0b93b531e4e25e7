// The only wait of a try-lock. A thread that has been woken for the lock gets time to come, or one that tries in a loop
// would starve it. This spins, whatever LOCK2_SPIN says, because timer slack can stretch a sleep to many milliseconds.
#pragma once

#include <optional>

#include "lib/policy/spin.hpp"

namespace lock2::internal {

// One call's spins, which last at most kGrace together.
class Grace {
 public:
  template <class IsAwaited>
  void spin_while(IsAwaited is_awaited) {
    while (is_awaited()) {
      if (!spin_) spin_.emplace(kGrace);
      if (!spin_->pause(kMoment)) return;
    }
  }

 private:
  std::optional<Spin> spin_;  // Most calls need not even read the clock.
};

}  // namespace lock2::internal
