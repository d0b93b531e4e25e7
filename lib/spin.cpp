#include "lib/spin.hpp"

#include <algorithm>

namespace lock2::internal {

bool Spin::next() {
  if (left_.nanoseconds != 0 && stopwatch_.within(left_.nanoseconds)) {
    platform::procyield(1);
  } else if (left_.rounds != 0) {
    --left_.rounds;
    platform::procyield(left_.pauses);
  } else if (left_.yields != 0) {
    --left_.yields;
    platform::osyield();
  } else {
    return false;
  }
  return true;
}

bool Retry::spin() {
  if (!stopwatch_.within(allowed_spin(usable_schedule(), kFewSteps))) return false;
  platform::procyield(1);
  return true;
}

void Retry::pause() {
  if (spin()) return;
  platform::Sema never_posted;
  platform::semacreate(never_posted);
  platform::semasleep(never_posted, 0, {platform::Timeout::Kind::kRelative, nap_});
  platform::semadestroy(never_posted);
  nap_ = std::min(2 * nap_, kLongestRetryNap);
}

}  // namespace lock2::internal
