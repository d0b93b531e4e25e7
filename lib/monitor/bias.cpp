#include "lib/monitor/bias.hpp"

#include "lib/monitor/records.hpp"
#include "lib/retry.hpp"

namespace lock2::internal::monitor {

namespace {

// A barrier takes microseconds and interrupts every running thread. This many in a second suspend a bias.
constexpr unsigned kBurst = limits::kRevocationBurst;
constexpr Nanos kBurstTime = kSecond;

// Far longer than any CPU keeps a store to itself.
constexpr Nanos kStoresDrained = 10 * kMillisecond;

enum Barrier : std::uint32_t { kUntried, kWorks, kMissing };

struct Biasing {
  std::uint32_t forbidden;
  std::uint32_t barrier;
};

constinit Biasing biasing{};

bool may_bias() {
  if (load<kRelaxed>(biasing.forbidden) != 0) return false;
  if (load<kAcquire>(biasing.barrier) == kUntried) {
    cas<kRelease>(biasing.barrier, kUntried, platform::has_process_barrier() ? kWorks : kMissing);
  }
  return load<kAcquire>(biasing.barrier) == kWorks;
}

// If a sandbox has forbidden the barrier since it was first tried, this waits for stores to drain, and ends biasing.
void barrier() {
  if (platform::process_barrier() || (platform::has_process_barrier() && platform::process_barrier())) return;
  store<kRelaxed>(biasing.barrier, kMissing);
  retry_until([began = platform::spin_clock()] { return !is_within(began, kStoresDrained); });
}

// Ends a suspension that has lasted long enough. Only the bias's own thread calls it, and must then make a sequentially
// consistent access to the mark. That shows it every revocation that skipped the barrier during the suspension.
bool is_active_or_resumes(Thread& bias) {
  const std::uint32_t suspension = load<kRelaxed>(bias.suspension);
  if (suspension == kActive) return true;
  if (stays_suspended(bias)) return false;
  bias.slow_entries.set(0);
  if (suspension != kSuspended || load<kRelaxed>(biasing.barrier) != kWorks) return false;
  store<kSeqCst>(bias.suspension, kActive);
  return true;
}

bool ends_burst(Thread& bias) {
  const bool goes_on = bias.burst.get() != 0 && is_within(bias.burst_began.get(), kBurstTime);
  if (!goes_on) bias.burst_began.set(platform::spin_clock());
  const unsigned burst = goes_on ? bias.burst.get() + 1 : 1;
  bias.burst.set(burst % kBurst);
  return burst == kBurst;
}

void barrier_against(Thread& bias) {
  const bool too_costly = ends_burst(bias) || load<kRelaxed>(biasing.barrier) != kWorks;
  const bool suspends = too_costly && cas<kSeqCst>(bias.suspension, kActive, kSuspending);
  barrier();
  if (suspends) store<kSeqCst>(bias.suspension, kSuspended);
}

}  // namespace

bool enter_biased(lock2_monitor_t& monitor) {
  Thread* bias = may_bias() ? Threads::find_or_add_self() : nullptr;
  if (bias == nullptr || !is_active_or_resumes(*bias)) return false;
  lock2_hold_t& hold = *lock2_bias_hold(bias, &monitor);
  if (load<kRelaxed>(hold.mark) != nullptr) return false;
  store<kRelease>(hold.mark, &monitor);
  if (Mark().replace(monitor.mark, Mark::pointing(Tag::kBiased, bias))) return true;
  lock2_bias_leave(bias, &hold);
  return false;
}

bool BiasedHold::enter_with_fence(lock2_monitor_t& monitor) const {
  if (load<kRelaxed>(hold_.mark) != nullptr) return false;
  is_active_or_resumes(bias_);
  store<kSeqCst>(hold_.mark, &monitor);
  if (Mark::in(monitor.mark) == Mark::pointing(Tag::kBiased, &bias_)) return true;
  leave();
  return false;
}

bool BiasedHold::revoke(lock2_monitor_t& monitor) const {
  if (Mark::pointing(Tag::kBiased, &bias_).replace(monitor.mark, revoking())) count(OtherCounter::kRevocations);
  const bool seen_outside = !is_mine() && load<kSeqCst>(bias_.suspension) == kSuspended && !is_inside();
  if (!is_mine() && !seen_outside) {
    store<kSeqCst>(hold_.watched, 1);
    barrier_against(bias_);
  }
  if (!seen_outside && is_inside()) return true;
  revoking().replace(monitor.mark, Mark::unlocked());
  return false;
}

}  // namespace lock2::internal::monitor

void lock2_bias_leave_slow(lock2_bias_t* bias, lock2_hold_t* hold) {
  using namespace lock2::internal::monitor;
  // A full fence: either the search sees a contender's record, or that contender sees the hold empty.
  lock2_atomic_swap_u32(&hold->watched, 0);
  release_records_left_by(BiasedHold(Mark::pointing(Tag::kBiased, bias), nullptr).revoking());
}

void lock2_monitor_allow_bias(bool allow) {
  using namespace lock2::internal;
  store<kRelaxed>(monitor::biasing.forbidden, allow ? 0 : 1);
}
