#include "lib/monitor/bias.hpp"

#include "lib/monitor/records.hpp"
#include "lib/spin.hpp"
#include "lib/thread_slot.hpp"

namespace lock2::internal::monitor {

struct Bias : lock2_bias_t {
  Hint<Nanos> burst_began;
  Hint<unsigned> burst;         // Barriers since then.
  Hint<unsigned> slow_entries;  // Since it was suspended.
};

namespace {

// A barrier takes microseconds and interrupts every running thread. This many in a second suspend a bias, for enough
// entries that the next burst adds well under a nanosecond to each.
constexpr unsigned kBurst = kTinyLimits ? 2 : 64;
constexpr Nanos kBurstTime = kSecond;
constexpr unsigned kSuspendedEntries = kTinyLimits ? 3 : 1U << 20;

// Far longer than any CPU keeps a store to itself.
constexpr Nanos kStoresDrained = 10 * kMillisecond;

constexpr unsigned kTableBits = kTinyLimits ? 4 : 12;
constexpr std::size_t kProbes = 8;

enum Suspension : std::uint32_t { kActive, kSuspending, kSuspended };
enum Barrier : std::uint32_t { kUntried, kWorks, kMissing };

struct Biases {
  std::uint32_t forbidden;
  std::uint32_t barrier;
  // By the hash of the thread. An entry is set once; a thread that finds no room goes without a bias.
  std::array<void*, std::size_t{1} << kTableBits> table;
};

constinit Biases biases{};

bool may_bias() {
  if (load<kRelaxed>(biases.forbidden) != 0) return false;
  if (load<kAcquire>(biases.barrier) == kUntried) {
    cas<kRelease>(biases.barrier, kUntried, platform::has_process_barrier() ? kWorks : kMissing);
  }
  return load<kAcquire>(biases.barrier) == kWorks;
}

// If a sandbox has forbidden the barrier since it was first tried, time does its work, and biasing ends.
void barrier() {
  if (platform::process_barrier() || (platform::has_process_barrier() && platform::process_barrier())) return;
  store<kRelaxed>(biases.barrier, kMissing);
  const Stopwatch stopwatch;
  for (Retry retry; stopwatch.within(kStoresDrained);) retry.pause();
}

Bias* own_bias() {
  const std::uintptr_t self = lock2_thread_self();
  Bias* spare = nullptr;
  for (std::size_t probe = 0; probe < kProbes; ++probe) {
    void*& entry = biases.table[(spread<kTableBits>(self) + probe) % biases.table.size()];
    if (auto* found = static_cast<Bias*>(load<kAcquire>(entry))) {
      if (found->thread == self) return found;
      continue;
    }
    if (spare == nullptr) spare = static_cast<Bias*>(platform::map_forever(sizeof(Bias)));
    if (spare == nullptr) break;
    spare->home = &biases;
    spare->thread = self;
    if (cas<kRelease>(entry, nullptr, spare)) return spare;
  }
  return nullptr;
}

// For the bias's own thread, before a sequentially consistent step on a mark. That step then shows it every
// revocation that relied on the suspension.
bool is_active_or_resumes(Bias& bias) {
  const std::uint32_t suspension = load<kRelaxed>(bias.suspension);
  if (suspension != kSuspended) return suspension == kActive;
  const unsigned entries = bias.slow_entries.get() + 1;
  const bool resumes = entries >= kSuspendedEntries && load<kRelaxed>(biases.barrier) == kWorks;
  bias.slow_entries.set(resumes ? 0 : entries);
  if (resumes) store<kSeqCst>(bias.suspension, kActive);
  return resumes;
}

bool ends_burst(Bias& bias) {
  const bool goes_on = bias.burst.get() != 0 && Stopwatch(bias.burst_began.get()).within(kBurstTime);
  if (!goes_on) bias.burst_began.set(platform::spin_clock());
  const unsigned burst = goes_on ? bias.burst.get() + 1 : 1;
  bias.burst.set(burst % kBurst);
  return burst == kBurst;
}

void barrier_against(Bias& bias) {
  const bool too_dear = ends_burst(bias) || load<kRelaxed>(biases.barrier) != kWorks;
  const bool suspends = too_dear && cas<kSeqCst>(bias.suspension, kActive, kSuspending);
  barrier();
  if (suspends) store<kSeqCst>(bias.suspension, kSuspended);
}

}  // namespace

bool enter_fresh(lock2_monitor_t& monitor) {
  Bias* bias = may_bias() ? own_bias() : nullptr;
  if (bias == nullptr || !is_active_or_resumes(*bias)) return false;
  lock2_hold_t& hold = *lock2_bias_hold(bias, &monitor);
  if (load<kRelaxed>(hold.mark) != nullptr) return false;
  store<kRelease>(hold.mark, &monitor);
  if (Mark().replace(monitor.mark, Mark::pointing(Tag::kBiased, bias))) return true;
  lock2_bias_leave(bias, &hold);
  return false;
}

BiasedHold::BiasedHold(Mark mark, const void* name)
    : bias_(mark.target<Bias>(&biases)), name_(name), hold_(*lock2_bias_hold(&bias_, name)) {}

std::uintptr_t BiasedHold::thread() const { return bias_.thread; }

bool BiasedHold::enter_with_fence(lock2_monitor_t& monitor) const {
  if (load<kRelaxed>(hold_.mark) != nullptr) return false;
  is_active_or_resumes(bias_);
  store<kSeqCst>(hold_.mark, &monitor);
  if (Mark::in(monitor.mark) == Mark::pointing(Tag::kBiased, &bias_)) return true;
  leave();
  return false;
}

void BiasedHold::leave() const { lock2_bias_leave(&bias_, &hold_); }

bool BiasedHold::revoke(lock2_monitor_t& monitor) const {
  if (Mark::pointing(Tag::kBiased, &bias_).replace(monitor.mark, revoking())) count(Counter::kRevocations);
  const bool seen_outside = !is_mine() && load<kSeqCst>(bias_.suspension) == kSuspended && !is_inside();
  if (!is_mine() && !seen_outside) {
    store<kSeqCst>(hold_.watched, 1);
    barrier_against(bias_);
  }
  if (!seen_outside && is_inside()) return true;
  revoking().replace(monitor.mark, Mark::unlocked());
  return false;
}

void reset_biases() { biases = {}; }

}  // namespace lock2::internal::monitor

void lock2_bias_leave_slow(lock2_bias_t* bias, lock2_hold_t* hold) {
  using namespace lock2::internal::monitor;
  // A full fence: either the search sees a contender's record, or that contender sees the hold empty.
  lock2_atomic_swap_u32(&hold->watched, 0);
  release_records_left_by(BiasedHold(Mark::pointing(Tag::kBiased, bias), nullptr).revoking());
}

void lock2_monitor_allow_bias(bool allow) {
  using namespace lock2::internal;
  store<kRelaxed>(monitor::biases.forbidden, allow ? 0 : 1);
}
