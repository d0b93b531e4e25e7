#include "lib/semaphore.hpp"

#include <bit>

#include "lib/assert.hpp"
#include "lib/events.hpp"
#include "lib/policy/grace.hpp"
#include "lib/policy/spin.hpp"

namespace lock2::internal {
namespace {

struct Counts {
  static Counts of(lock2_semaphore_t& semaphore) { return std::bit_cast<Counts>(load<kSeqCst>(bits_of(semaphore))); }

  bool replace(lock2_semaphore_t& semaphore, Counts next) const {
    return cas<kSeqCst>(bits_of(semaphore), std::bit_cast<std::uint64_t>(*this), std::bit_cast<std::uint64_t>(next));
  }

  static std::uint64_t& bits_of(lock2_semaphore_t& semaphore) { return reinterpret_cast<std::uint64_t&>(semaphore); }

  [[nodiscard]] bool is_open_to_newcomers() const { return permits > (hands_off != 0 ? sleepers : 0U); }

  std::uint32_t permits;
  std::uint32_t sleepers : 31;
  std::uint32_t hands_off : 1;
};

// For a call that may not wait, and so is about to take even a permit that is kept for a sleeper.
void let_sleepers_come(lock2_semaphore_t& semaphore) {
  Grace().spin_while([&semaphore] {
    const Counts seen = Counts::of(semaphore);
    return seen.permits != 0 && !seen.is_open_to_newcomers();
  });
}

// `is_newcomer`: it leaves alone the permits that are kept for sleepers. Taking one of those ends the hand-off, whose
// waiter may have gone.
bool try_take_permit(lock2_semaphore_t& semaphore, bool is_newcomer) {
  if (!is_newcomer) let_sleepers_come(semaphore);
  for (;;) {
    const Counts seen = Counts::of(semaphore);
    if (is_newcomer ? !seen.is_open_to_newcomers() : seen.permits == 0) return false;
    Counts next = seen;
    --next.permits;
    if (!seen.is_open_to_newcomers()) next.hands_off = 0;
    if (seen.replace(semaphore, next)) return true;
  }
}

}  // namespace

int try_without_waiting(lock2_semaphore_t& semaphore, const Deadline& deadline) {
  if (try_take_permit(semaphore, /*is_newcomer=*/true)) return 0;
  if (deadline.is_valid() && !deadline.has_passed()) return EINPROGRESS;
  return try_take_permit(semaphore, /*is_newcomer=*/false) ? 0 : deadline.is_valid() ? ETIMEDOUT : EINVAL;
}

int SemaphoreWait::acquire() {
  if (parking_.is_thread() && spin_for_event([this] { return try_take_permit(semaphore_, /*is_newcomer=*/true); }))
    return 0;
  int result = 0;
  while ((result = step()) == EINPROGRESS) woke(parking_.sleep(asleep_on_, timeout()));
  return result;
}

int SemaphoreWait::step() {
  for (;;) {
    const Counts seen = Counts::of(semaphore_);
    if (has_slept_ ? seen.permits != 0 : seen.is_open_to_newcomers()) {
      if (try_to_end(/*gives_up=*/false)) return 0;
      continue;
    }
    if (deadline_.has_passed()) {
      let_sleepers_come(semaphore_);
      return give_up();
    }
    Counts next = seen;
    if (!is_counted_) ++next.sleepers;
    if (losses_ >= limits::kMostLosses) next.hands_off = 1;
    if (!seen.replace(semaphore_, next)) continue;
    is_counted_ = true;
    ends_hand_off_ = losses_ >= limits::kMostLosses;
    asleep_on_ = seen.permits;
    if (parking_.prepare(semaphore_.permits, asleep_on_)) return EINPROGRESS;
    has_slept_ = true;
  }
}

void SemaphoreWait::woke(Sleep how) {
  if (how == Sleep::kTimedOut && deadline_.has_passed()) return;
  has_slept_ = true;
  if (how == Sleep::kWoken && Counts::of(semaphore_).hands_off != 0) parking_.let_fibers_catch_up();
  if (how == Sleep::kWoken && losses_++ != 0) count(Counter::kFutileWakeups);
  // The waiters that this permit was kept for have not come.
  if (how == Sleep::kTimedOut && asleep_on_ != 0 && Counts::of(semaphore_).permits != 0) ends_hand_off_ = true;
}

int SemaphoreWait::give_up() { return try_to_end(/*gives_up=*/true) ? 0 : ETIMEDOUT; }

// Takes a permit if there is one, and returns whether it did. With a permit, or if it `gives_up`, it leaves the count.
bool SemaphoreWait::try_to_end(bool gives_up) {
  // An M leaves its line first, so that it cannot take a wake-up that comes with a later permit.
  parking_.leave();
  for (;;) {
    const Counts seen = Counts::of(semaphore_);
    if (seen.permits == 0 && !gives_up) return false;
    Counts next = seen;
    if (seen.permits != 0) --next.permits;
    LOCK2_ASSERT(!is_counted_ || seen.sleepers != 0);
    if (is_counted_) --next.sleepers;
    if (ends_hand_off_ || (gives_up && seen.permits != 0)) next.hands_off = 0;
    if (seen.replace(semaphore_, next)) return seen.permits != 0;
  }
}

}  // namespace lock2::internal

bool lock2_semaphore_try_slow(lock2_semaphore_t* semaphore) {
  return lock2::internal::try_take_permit(*semaphore, /*is_newcomer=*/false);
}

int lock2_semaphore_wait_slow(lock2_semaphore_t* semaphore, const lock2_waiter_t* waiter, lock2_clock_t clock,
                              const timespec* deadline) {
  using namespace lock2::internal;
  if (try_take_permit(*semaphore, /*is_newcomer=*/true)) return 0;
  const Deadline until(clock, deadline);
  if (const int result = try_without_waiting(*semaphore, until); result != EINPROGRESS) return result;
  const WaitEvent event(semaphore, WaitKind::kSemaphore);
  const int error = SemaphoreWait(*semaphore, waiter, until).acquire();
  event.end(/*acquired=*/error == 0);
  return error;
}

int lock2_semaphore_release_slow(lock2_semaphore_t* semaphore, std::uint32_t permits) {
  using namespace lock2::internal;
  Counts seen{};
  Counts next{};
  do {
    next = seen = Counts::of(*semaphore);
    if (permits > LOCK2_SEMAPHORE_MAX - seen.permits) return EOVERFLOW;
    next.permits += permits;
  } while (!seen.replace(*semaphore, next));
  if (permits == 0 || seen.permits >= seen.sleepers) return 0;
  report_contended_release(semaphore);
  unpark(&semaphore->permits, permits);
  return 0;
}
