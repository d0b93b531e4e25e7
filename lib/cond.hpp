// The condition variable: a line of Ms, served oldest first.
//
// Each record's fate is settled by one CAS, from waiting to signalled or to leaving. A signalled record was unlinked
// by its signaller and never touches the condition again. A leaving one unlinks itself, and signallers wait for that.
// They post only when done with the condition. So whoever is woken last may free it at once.
#pragma once

#include <lock2/cond.h>

#include "lib/deadline.hpp"
#include "lib/wait_list.hpp"

namespace lock2::internal {

// One wait: construct it holding the mutex, unlock the mutex, call sleep or else cancel, and lock the mutex again.
class CondWait {
 public:
  // A wait that may be cancelled must say so.
  CondWait(lock2_cond_t& cond, const lock2_waiter_t* waiter, bool cancellable = false);

  // Returns true if signalled, false if the deadline came first. `park` is called as M::park, with the M first.
  template <class Park>
  bool sleep(const Deadline& deadline, Park park) {
    spin(deadline);
    const bool sleeps = !record_.is_posted();
    return finish(park(static_cast<M&>(record_), deadline.timeout()), sleeps);
  }

  bool sleep(const Deadline& deadline) {
    return sleep(deadline, [](M& m, platform::Timeout timeout) { return m.park(timeout); });
  }

  // Ends the wait, from anywhere inside `park` or before it, and passes on the signal if it had got one.
  void cancel();

  enum Fate : std::uint32_t { kWaiting, kSignalled, kLeaving };

  struct Record : M {
    using M::M;
    std::uint32_t fate = kWaiting;  // Atomic.
    Hint<bool> is_spinning;
    bool cancellable = false;
    bool in_herd = false;    // Set by a broadcast that wakes others too.
    bool pins_cond = false;  // Set by the signaller if there are others to pass the signal to.
  };

 private:
  void spin(const Deadline& deadline);
  bool finish(bool posted, bool slept);
  bool try_leave();
  void unpin();

  lock2_cond_t& cond_;
  Record record_;
};

// A signalled cancellable wait may yet have to pass its signal on, so it counts itself in the condition's key until
// it is awake. Whoever uses cancellable waits calls this before the condition's memory is reused.
void await_cancellable_waits(lock2_cond_t& cond);

}  // namespace lock2::internal
