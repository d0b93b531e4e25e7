// The M: the record of a sleeper that the kernel cannot queue by address. That is a fiber, a coroutine, an io_uring
// request, or a thread that parks on a semaphore. Go has one for each thread; here there is one for each wait, since
// waits nest.
//
// The Ms whose addresses hash alike form a line, chained oldest first through `nextwaitm`. No step takes a lock, and Ms
// are never unmapped, so a thread may stop or vanish anywhere. At worst one M is lost.
#pragma once

#include <lock2/waiter.h>

#include "lib/park/commons.hpp"
#include "lib/park/pool.hpp"

namespace lock2::internal {

struct alignas(64) M {
  // Returns null if there is no memory. `waiter` is null for a thread.
  static M* join(const void* address, const lock2_waiter_t* waiter, bool at_front);

  // Wakes the oldest `count` Ms that sleep on `address`, and returns how many there were.
  static unsigned wake(const void* address, unsigned count);

  // Whether an M may be in the line now, or ever have been.
  static bool may_wait_on(const void* address);
  static bool may_have_joined(const void* address);

  // The rest is for the owner. In a forked child, an M from the parent is never resumed.
  [[nodiscard]] bool is_woken() const;
  [[nodiscard]] bool is_orphan() const;

  // Ends the wait, and lets go of the M. Returns true if a waker came first.
  bool release();

  std::uint64_t nextwaitm;  // A Link. Atomic, as are the next six.
  std::uint64_t joined;     // Its line's count of joins.
  void* address;
  void* resume;
  void* context;
  std::uint32_t epoch;
  std::uint32_t next_free;
  std::uint32_t index;
  std::uint32_t sema_epoch;
  platform::Sema sema;
};

struct Lines {
  struct Line {
    std::uint64_t waitm;   // A Link to the oldest M.
    std::uint64_t newest;  // Where the line probably ends.
    std::uint64_t joins;
    std::uint32_t sweep_in;  // How many more Ms may give up before those that have are unlinked.
  };

  std::array<Line, std::size_t{1} << limits::kLineBits> all;
  Pool<M> ms;
};

}  // namespace lock2::internal
