#include "lib/park/park.hpp"

#include <utility>

#include "lib/policy/tuning.hpp"
#include "platform/abandon.hpp"

namespace lock2::internal {
namespace {

// In a count of sleepers, for good. Threads that are moved stay counted where they went to sleep.
constexpr std::uint32_t kRequeueTarget = 1U << 31;

bool has_futex() { return platform::parker() == platform::Parker::kFutex; }

bool suspend(const lock2_waiter_t& waiter, Timeout timeout) {
  const PublicDeadline deadline(timeout);
  return waiter.suspend(waiter.context, deadline.clock(), deadline.time());
}

// Threads on semaphores have a line apart from the fibers, as others have the kernel's queue.
const void* line_of_threads(const std::uint32_t* word) { return reinterpret_cast<const char*>(word) + 1; }

// A sleeper counts itself before the kernel compares the word, and a waker reads the count after it has changed the
// word. So if the count is 0, every later sleeper finds the word changed.
unsigned wake_threads(const std::uint32_t* word, unsigned count) {
  if (!has_futex()) return M::wake(line_of_threads(word), count);
  return has_threads(word) ? platform::futexwakeup(word, count) : 0;
}

}  // namespace

unsigned unpark(const std::uint32_t* word, unsigned count) { return M::wake(word, count) + wake_threads(word, count); }

void fence_and_unpark(const std::uint32_t* word, unsigned count) {
  add<kSeqCst>(sleepers_of(word), 0);
  unpark(word, count);
}

void requeue(const std::uint32_t* word, std::uint32_t value, const std::uint32_t* next) {
  M::wake(word, kAll);
  if (!is_requeue_target(next))
    update<kSeqCst>(sleepers_of(next), [](std::uint32_t seen) { return seen | kRequeueTarget; });
  if (!platform::futexrequeue(word, value, 1, next)) wake_threads(word, kAll);
}

bool is_requeue_target(const std::uint32_t* next) { return (load<kSeqCst>(sleepers_of(next)) & kRequeueTarget) != 0; }

void unpark_requeued(const std::uint32_t* next, unsigned count) { platform::futexwakeup(next, count); }

bool has_threads(const std::uint32_t* word) {
  return has_futex() ? (load<kSeqCst>(sleepers_of(word)) & ~kRequeueTarget) != 0
                     : M::may_wait_on(line_of_threads(word));
}

bool has_fibers(const std::uint32_t* word) { return M::may_have_joined(word); }

void nap(Nanos duration) {
  const Timeout timeout{Timeout::Kind::kRelative, duration};
  if (has_futex()) {
    const std::uint32_t never_woken = 0;
    platform::futexsleep(&never_woken, 0, timeout);
    return;
  }
  platform::Sema never_posted;
  platform::semacreate(never_posted);
  platform::semasleep(never_posted, timeout);
  platform::semadestroy(never_posted);
}

Sleep Parking::park(const std::uint32_t& word, std::uint32_t value, Timeout timeout) {
  const Sleep how = prepare(word, value) ? sleep(value, timeout) : Sleep::kChanged;
  return leave() ? Sleep::kWoken : how;
}

void Parking::join(const std::uint32_t& word) {
  if (m_ != nullptr && m_->is_orphan()) leave();
  word_ = &word;
  if (m_ == nullptr && uses_m()) {
    m_ = M::join(is_thread() ? line_of_threads(word_) : word_, waiter_, /*at_front=*/was_woken_);
  }
}

bool Parking::prepare(const std::uint32_t& word, std::uint32_t value) {
  join(word);
  return !uses_m() || load<kSeqCst>(word) == value;
}

Sleep Parking::sleep(std::uint32_t value, Timeout timeout, FutexSleep futexsleep) {
  count(Counter::kParks);
  if (!uses_m()) {
    add<kSeqCst>(sleepers_of(word_), 1);
    const Sleep how = futexsleep(word_, value, timeout);
    add<kSeqCst>(sleepers_of(word_), ~0U);
    return how;
  }
  if (m_ == nullptr) {
    // With no memory for an M, all that is left is to look again soon.
    is_thread() ? nap(kGrace) : (void)suspend(*waiter_, {Timeout::Kind::kRelative, kGrace});
    return Sleep::kWoken;
  }
  if (is_thread()) return sleep_on_semaphore(timeout);
  return suspend(*waiter_, timeout) ? resumed() : Sleep::kTimedOut;
}

Sleep Parking::sleep_on_semaphore(Timeout timeout) {
  const auto is_over = [this] { return m_->is_woken() || m_->is_orphan(); };
  const auto sleep_once = [&] { return platform::semasleep(m_->sema, timeout); };
  // The M of a thread that has been jumped out would swallow a wake-up.
  const auto pass_wake_up_on = [this] {
    if (release_m()) unpark(word_, 1);
  };
  const bool in_time = is_over() || platform::unless_abandoned(sleep_once, pass_wake_up_on);
  // The semaphore may hold a late wake-up that was meant for the M's previous owner.
  return !in_time ? Sleep::kTimedOut : is_over() ? resumed() : Sleep::kInterrupted;
}

Sleep Parking::resumed() {
  if (m_ != nullptr) release_m();
  was_woken_ = true;
  return Sleep::kWoken;
}

void Parking::let_fibers_catch_up() const {
  if (is_thread() && has_fibers(word_) && jitter<3>(platform::spin_clock()) == 0) nap(kGrace / 2);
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
