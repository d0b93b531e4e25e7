// Giving and revoking biases. After a burst of revocations, a thread's biasing is "suspended" for a while.
#pragma once

#include "lib/monitor/threads.hpp"

namespace lock2::internal::monitor {

enum Suspension : std::uint32_t { kActive, kSuspending, kSuspended };

// A suspension lasts for so many entries that the cost of the next burst of barriers is negligible beside them.
inline constexpr unsigned kSuspendedEntries = limits::kSuspendedEntries;

// Counts an entry by the bias's own thread against its suspension. Returns false if there is none, or it is over.
inline bool stays_suspended(Thread& bias) {
  if (load<kRelaxed>(bias.suspension) == kActive || bias.slow_entries.get() >= kSuspendedEntries) return false;
  bias.slow_entries.set(bias.slow_entries.get() + 1);
  return true;
}

// Biases a fresh monitor to the calling thread and enters it. Returns false if it should not, or lost a race.
bool enter_biased(lock2_monitor_t& monitor);

// One thread's hold on one monitor. Only the calls that take the monitor touch it; the others just compare its address.
class BiasedHold {
 public:
  // `mark` is biased or revoking.
  BiasedHold(Mark mark, const void* name)
      : bias_(mark.target<Thread>()), name_(name), hold_(*lock2_bias_hold(&bias_, name)) {}

  [[nodiscard]] std::uintptr_t thread() const { return bias_.thread; }
  [[nodiscard]] bool is_mine() const { return thread() == lock2_thread_self(); }
  [[nodiscard]] bool is_inside() const { return load<kSeqCst>(hold_.mark) == name_; }
  [[nodiscard]] std::uint32_t& reentries() const { return hold_.reentries; }
  [[nodiscard]] Mark revoking() const { return Mark::pointing(Tag::kRevoking, &bias_); }

  // For the bias's own thread. The entry fails if the hold is in use or the bias is being revoked.
  bool enter_with_fence(lock2_monitor_t& monitor) const;
  void leave() const { lock2_bias_leave(&bias_, &hold_); }

  // Returns true if the thread is inside: the mark may then be displaced from revoking(). Otherwise the bias is gone.
  bool revoke(lock2_monitor_t& monitor) const;

 private:
  Thread& bias_;
  const void* name_;
  lock2_hold_t& hold_;
};

}  // namespace lock2::internal::monitor
