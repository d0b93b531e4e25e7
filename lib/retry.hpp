// Waiting for something that sends no wake-up: by spinning at first, then in naps that let other threads run.
#pragma once

#include "lib/park/park.hpp"
#include "lib/policy/spin.hpp"

namespace lock2::internal {

template <class Predicate>
void retry_until(Predicate done) {
  if (done()) return;
  Spin spin(spin_time() / 8);
  for (Nanos duration = kDefaultSpin; !done();) {
    if (spin.pause()) continue;
    nap(duration);
    duration = std::min(2 * duration, kNap);
  }
}

}  // namespace lock2::internal
