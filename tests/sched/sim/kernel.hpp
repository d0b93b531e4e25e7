// Where threads sleep: Linux's futex queue, and semaphores.
#pragma once

#include "sim/sim.hpp"

namespace sim {

using lock2::platform::Sleep;
using lock2::platform::Timeout;

// The queue serves by priority and then age. A thread in a signal handler is not in it, and a wait may end for no
// reason. No call orders memory for the race checks.
Sleep futex_wait(const std::uint32_t& word, std::uint32_t value, Timeout timeout);
unsigned futex_wake(const void* word, unsigned count);
bool futex_requeue(const std::uint32_t& word, std::uint32_t value, unsigned wake, const void* to);

class Semaphore {
 public:
  static Semaphore& in(lock2::platform::Sema& sema) { return *reinterpret_cast<Semaphore*>(sema.storage); }

  void create();
  void destroy();

  // kWoken has taken one post. It never returns kChanged.
  Sleep wait(Timeout timeout);
  void post();

 private:
  std::uint32_t posts_;
  bool is_alive_;
};

// Call it when no thread can run. See waiting_for.
void check_no_wakeup_is_lost();

}  // namespace sim
