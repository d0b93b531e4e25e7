// pthread_spin_lock sleeps when spinning does not pay, so that a holder that has lost its CPU gets it back.
//
// The lock's word keeps glibc's values, because a process that has no preload may share it. So waiters leave their
// flags in a table, and never sleep for long: an unlock in another process does not see those flags.
#include <algorithm>
#include <array>

#include "lib/events.hpp"
#include "lib/policy/spin.hpp"
#include "lib/preload/libc.hpp"

namespace lock2::preload {
namespace {

using internal::cas;
using internal::kAcquire;
using platform::Nanos;

constexpr std::uint32_t kSleeping = 1;  // The next unlock is to wake a thread.
constexpr std::uint32_t kProfiled = 2;  // The next unlock is to tell the profiler.

// Each sleep may last twice as long as the one before, so the delay stays in proportion to the wait.
constexpr Nanos kFirstSleep = 50 * platform::kMicrosecond;
constexpr Nanos kLongestSleep = platform::kMillisecond;

// Locks that share an entry may take each other's wake-ups. The timers cover that too.
constexpr unsigned kTableBits = 10;
constinit std::array<std::uint32_t, 1U << kTableBits> flag_table{};

std::uint32_t& flags_of(const std::uint32_t& lock) { return flag_table[internal::spread<kTableBits>(&lock)]; }

std::uint32_t& word_of(pthread_spinlock_t* lock) { return *reinterpret_cast<std::uint32_t*>(const_cast<int*>(lock)); }

// Returns the flags, with this one.
std::uint32_t raise_flag(std::uint32_t& flags, std::uint32_t flag) {
  const std::uint32_t seen = load<kRelaxed>(flags);
  return (seen & flag) != 0 ? seen : std::atomic_ref(flags).fetch_or(flag) | flag;
}

bool take(std::uint32_t& lock) { return cas<kAcquire>(lock, spin_lock_values.free, spin_lock_values.held); }

[[gnu::noinline]] int wait_for_spin_lock(std::uint32_t& lock) {
  const internal::WaitEvent event(&lock, internal::WaitKind::kSpinLock);
  std::uint32_t& flags = flags_of(lock);
  const auto poll = [&] {
    if (load<kRelaxed>(lock) == spin_lock_values.free && take(lock)) return true;
    if (event.is_profiled()) raise_flag(flags, kProfiled);
    return false;
  };
  bool was_woken = false;
  for (Nanos sleep = kFirstSleep; !internal::spin_for_holder(poll); sleep = std::min(2 * sleep, kLongestSleep)) {
    const std::uint32_t seen = raise_flag(flags, kSleeping);
    if (poll()) break;
    const platform::Sleep how = platform::futexsleep(&flags, seen, {platform::Timeout::Kind::kRelative, sleep});
    was_woken = how == platform::Sleep::kWoken;
  }
  // The unlock that woke this thread lowered the flag, and others may still be asleep.
  if (was_woken) raise_flag(flags, kSleeping);
  event.end(true);
  return 0;
}

// The lock may be freed already.
[[gnu::noinline]] int tell_waiters(std::uint32_t& flags) {
  const std::uint32_t seen = std::atomic_ref(flags).exchange(0, std::memory_order_relaxed);
  if ((seen & kSleeping) != 0) platform::futexwakeup(&flags, 1);
  return 0;
}

}  // namespace
}  // namespace lock2::preload

using namespace lock2::preload;

LOCK2_EXPORT int pthread_spin_lock(pthread_spinlock_t* lock) noexcept {
  if (LOCK2_UNLIKELY(!is_running())) return started_libc().pthread_spin_lock(lock);
  return take(word_of(lock)) ? 0 : wait_for_spin_lock(word_of(lock));
}

LOCK2_EXPORT int pthread_spin_unlock(pthread_spinlock_t* lock) noexcept {
  if (LOCK2_UNLIKELY(!is_running())) return started_libc().pthread_spin_unlock(lock);
  std::uint32_t& word = word_of(lock);
  std::uint32_t& flags = flags_of(word);
  // After the release, a spinner could take the lock and unlock it first, and so be blamed for its own wait.
  if (LOCK2_UNLIKELY((load<kRelaxed>(flags) & kProfiled) != 0)) lock2::internal::report_contended_release(&word);
  store<lock2::internal::kRelease>(word, spin_lock_values.free);
  return load<kRelaxed>(flags) == 0 ? 0 : tell_waiters(flags);
}
