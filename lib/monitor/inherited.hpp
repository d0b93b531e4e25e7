// The part of a count that a forked child has inherited from its parent's threads. Snapshots subtract it. The locking
// code does not, because one of those threads lives on if it forked from a signal handler while it waited.
#pragma once

#include <algorithm>

#include "lib/atomic.hpp"

namespace lock2::internal::monitor {

class Inherited {
 public:
  // Call it before every addition to the count. The first call in a process then reads only what the parent left.
  template <class Count>
  void note(std::uint32_t epoch, Count count) {
    const std::uint64_t seen = load<kSeqCst>(epoch_and_count_);
    if (seen >> 32 != epoch) cas<kSeqCst>(epoch_and_count_, seen, std::uint64_t{epoch} << 32 | count());
  }

  [[nodiscard]] std::uint32_t subtracted_from(std::uint32_t count) const {
    return count - std::min(count, static_cast<std::uint32_t>(load<kRelaxed>(epoch_and_count_)));
  }

 private:
  std::uint64_t epoch_and_count_;
};

}  // namespace lock2::internal::monitor
