// The M: the record of a sleeper that the kernel cannot queue by address. That is a fiber, an io_uring request, or a
// thread that parks on a semaphore. Go has one for each thread; here there is one for each wait, since waits nest.
//
// The Ms of a bucket form a line, chained oldest first through `nextwaitm`. No step takes a lock, and Ms are never
// unmapped, so a thread may stop or vanish anywhere. At worst one M is lost.
#pragma once

#include <lock2/waiter.h>

#include "lib/core/commons.hpp"

namespace lock2::internal {

struct alignas(64) M {
  // Returns null if there is no memory. `waiter` is null for a thread.
  static M* join(const void* address, const lock2_waiter_t* waiter, bool at_front);

  // Wakes the oldest `count` Ms that sleep on `address`, and returns how many there were.
  static unsigned wake(const void* address, unsigned count);

  // The rest is for the owner. In a forked child, an M from the parent is in no line.
  [[nodiscard]] bool is_woken() const;
  [[nodiscard]] bool is_orphan() const;

  // Leaves the line, and gives the M back. Returns true if a waker came first.
  bool release();

  std::uint64_t nextwaitm;  // A Link. Atomic, as are the next six.
  std::uint64_t joined;     // Its bucket's count of joins.
  void* address;
  void* resume;
  void* context;
  std::uint32_t epoch;
  std::uint32_t next_free;
  std::uint32_t index;
  std::uint32_t sema_epoch;
  platform::Sema sema;
};

}  // namespace lock2::internal
