#include "lib/policy/spin.hpp"

namespace lock2::internal {

bool Spin::pause(Nanos duration) {
  if (has_time()) {
    const Nanos from = now_;
    do {
      platform::procyield(1);
      now_ = platform::spin_clock();
    } while (has_time() && is_within(from, duration, now_));
    return true;
  }
  if (left_.rounds != 0) {
    --left_.rounds;
    platform::procyield(left_.pauses);
  } else if (left_.yields != 0) {
    --left_.yields;
    has_yielded_ = true;
    platform::osyield();
  } else {
    return false;
  }
  now_ = platform::spin_clock();
  return true;
}

}  // namespace lock2::internal
