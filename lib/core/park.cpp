#include "lib/core/park.hpp"

#include <utility>

#include "lib/atomic.hpp"
#include "lib/deadline.hpp"
#include "lib/policy/tuning.hpp"

namespace lock2::internal {
namespace {

bool suspend(const lock2_waiter_t& waiter, Timeout timeout) {
  const PublicDeadline deadline(timeout);
  return waiter.suspend(waiter.context, deadline.clock(), deadline.time());
}

// Threads on semaphores have a line of their own, as others have the kernel's queue. In the fibers' line, a thread
// could wait behind fibers that only it can run.
const void* line_of_threads(const void* address) { return static_cast<const char*>(address) + 1; }

}  // namespace

unsigned unpark_ms(const void* address, unsigned count) {
  const bool has_futex = platform::parker() == platform::Parker::kFutex;
  return M::wake(address, count) + (has_futex ? 0 : M::wake(line_of_threads(address), count));
}

unsigned unpark(const void* address, unsigned count) {
  const unsigned woken = unpark_ms(address, count);
  // Fibers that have a lock to themselves need no system call. Waking an M has been a fence.
  if (woken != 0 && load<kSeqCst>(bucket_of(address).has_threads) == 0) return woken;
  return woken + platform::futexwakeup(address, count);
}

void nap(Nanos duration) {
  const Timeout timeout{Timeout::Kind::kRelative, duration};
  if (platform::parker() == platform::Parker::kFutex) {
    const std::uint32_t never_woken = 0;
    platform::futexsleep(&never_woken, 0, timeout);
    return;
  }
  platform::Sema never_posted;
  platform::semacreate(never_posted);
  platform::semasleep(never_posted, timeout);
  platform::semadestroy(never_posted);
}

void Parking::prepare(const std::uint32_t& word) {
  if (m_ != nullptr && (word_ != &word || m_->is_orphan())) leave();
  word_ = &word;
  std::uint32_t& has_threads = bucket_of(word_).has_threads;
  if (!uses_m() && load<kAcquire>(has_threads) == 0) store<kSeqCst>(has_threads, 1);
  if (m_ == nullptr && uses_m())
    m_ = M::join(is_thread() ? line_of_threads(word_) : word_, waiter_, /*at_front=*/was_woken_);
}

Sleep Parking::sleep(std::uint32_t value, Timeout timeout) {
  if (!uses_m()) return platform::futexsleep(word_, value, timeout);
  if (m_ == nullptr) {
    // With no memory for an M, all that is left is to look again soon.
    if (is_thread()) nap(kGrace);
    if (!is_thread()) suspend(*waiter_, {Timeout::Kind::kRelative, kGrace});
    return Sleep::kWoken;
  }
  if (!is_thread()) return suspend(*waiter_, timeout) ? resumed() : Sleep::kTimedOut;
  if (!m_->is_woken() && !m_->is_orphan() && !platform::semasleep(m_->sema, timeout)) return Sleep::kTimedOut;
  // The semaphore may hold a late wake-up that was meant for the M's previous owner.
  return m_->is_woken() || m_->is_orphan() ? resumed() : Sleep::kInterrupted;
}

Sleep Parking::resumed() {
  if (m_ != nullptr) release_m();
  was_woken_ = true;
  return Sleep::kWoken;
}

bool Parking::release_m() { return std::exchange(m_, nullptr)->release(); }

bool Parking::leave() {
  const bool woken = m_ != nullptr && release_m();
  // A waiter's resume is on its way, and has to be collected while its context exists.
  while (woken && !is_thread() && !suspend(*waiter_, {})) {
  }
  return woken;
}

}  // namespace lock2::internal
