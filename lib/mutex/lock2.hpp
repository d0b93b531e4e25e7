// The mutex's slow paths: Go's lock2, after its speculative CAS has failed, and Go's unlock2.
//
// A waiter gets the mutex only by its own CAS. An unlock never waits, and does not touch the mutex after its release.
#pragma once

#include <cerrno>
#include <optional>

#include "lib/mutex/key.hpp"
#include "lib/park/park.hpp"
#include "lib/policy/heat.hpp"
#include "lib/policy/turnstile.hpp"

namespace lock2::internal {

// One call that waits for a mutex. Its steps are apart so that an event loop can do the sleeping in its own way.
class LockWait {
 public:
  // `hints` is null for a small mutex, and `waiter` for a thread. `carried`: the flags that the caller owes the key.
  LockWait(std::uint32_t& key, lock2_hints_t* hints, const lock2_waiter_t* waiter, const Deadline& deadline,
           std::uint32_t carried = 0);

  // The whole wait. Returns 0 with the mutex, or ETIMEDOUT without it.
  int lock2();

  // Returns as lock2 does, or EINPROGRESS if the caller is to sleep until `timeout` and then call `woke`.
  int step();
  [[nodiscard]] Timeout timeout() const { return timer_ == 0 ? deadline_.timeout() : deadline_.or_after(timer_); }
  void woke(Sleep how);

  // Stops waiting, but still takes the mutex if nobody holds it. Returns as lock2 does.
  int give_up();

  Parking& parking() { return parking_; }

 private:
  [[nodiscard]] bool is_starving() const;
  bool take(Key seen);
  void queue_at_turnstile();
  void wait_for_turn();
  void gain_right(std::uint32_t level) { right_ = std::max(right_, level); }
  void gain_sleepers_right() { gain_right(heat_.is_hot() ? kHandOff : kUrgent); }
  bool spin();
  bool poll(Spin& spin);
  bool prepare_sleep(Key seen);
  int acquired();

  std::uint32_t& key_;
  lock2_hints_t no_hints_{};
  lock2_hints_t& hints_;
  Deadline deadline_;
  Parking parking_;

  std::uint32_t carried_;
  bool has_napped_ = false;  // Its last sleep was a whole nap.
  Key asleep_in_{};
  Nanos timer_ = 0;  // Of the present sleep, or 0.

  // Policy.
  Turnstile turnstile_{hints_.turnstile};
  Nanos began_ = platform::spin_clock();
  Nanos now_ = began_;
  Heat heat_;
  std::uint32_t right_ = 0;
  std::uint32_t raised_starving_ = 0;  // kStarving if it slept as a starving waiter. Only then may it lower that flag.
  unsigned wakeups_ = 0;
  bool takes_turns_ = false;
  bool may_spin_ = true;
  bool was_woken_ = false;
};

// One try at releasing a mutex whose key is `seen`, and which keeps `upper` in its top bits. Returns how many sleepers
// it woke, or nothing if the key has changed. Before them, it wakes all who sleep on `first`, unless that is null.
std::optional<unsigned> try_unlock2(std::uint32_t& key, lock2_hints_t* hints, Key seen, std::uint32_t upper,
                                    const std::uint32_t* first = nullptr);

// Does nothing to a mutex that is not held.
void unlock2(std::uint32_t& key, lock2_hints_t* hints);

}  // namespace lock2::internal
