// Giving and revoking biases, and deciding whether they pay.
#pragma once

#include "lib/monitor/threads.hpp"

namespace lock2::internal::monitor {

// Enters a fresh monitor, biased if that is likely to pay and else thin. Returns false if it is no longer fresh.
bool enter_fresh(lock2_monitor_t& monitor);

// What one thread's bias says of one monitor, which it uses only as a name unless it is passed again.
class BiasedHold {
 public:
  // `mark` is biased or revoking.
  BiasedHold(Mark mark, const void* name)
      : bias_(mark.target<Thread>(&threads)), name_(name), hold_(*lock2_bias_hold(&bias_, name)) {}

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

// Forgets every bias, for a test that has also forgotten every monitor.
void reset_biases();

}  // namespace lock2::internal::monitor
