#include "lib/m.hpp"

#include "lib/deadline.hpp"
#include "lib/lock_word.hpp"
#include "lib/spin.hpp"

namespace lock2::internal {

namespace {

// A post that is owed always comes, unless a signal handler forks and leaves the poster behind.
constexpr platform::Timeout kUntilPosted =
    kStrictUnlock ? platform::Timeout{} : platform::Timeout{platform::Timeout::Kind::kRelative, kLongestNap};

}  // namespace

M::M(const lock2_waiter_t* waiter, const void* crowd) : waiter_(waiter) {
  sema_.crowd = crowd;
  if (is_thread()) platform::semacreate(sema_);
}

M::~M() {
  if (is_thread()) platform::semadestroy(sema_);
}

void M::post(platform::WakeBatch& batch) {
  // Release: the waker's use of the record comes before its end. An awake record may be gone after this step; a
  // sleeping one stays until it is woken.
  if ((change<kAcqRel>(state_, 0, kPosted) & kAsleep) == 0) return;
  if (is_thread()) {
    sema_.batch = &batch;
    platform::semawakeup(sema_);
  } else {
    waiter_->resume(waiter_->context);
  }
}

bool M::park(platform::Timeout timeout) { return !begin_sleep() || end_sleep(sleep(timeout)); }

bool M::begin_sleep() {
  for (;;) {
    const std::uint32_t state = load<kAcquire>(state_);
    if ((state & kAsleep) != 0) return true;  // A sleep that was jumped out of.
    if ((state & kPosted) != 0) {
      change<kAcqRel>(state_, kClaimed | kPosted, 0);
      return false;
    }
    if (cas<kRelease>(state_, state, state | kAsleep)) break;
  }
  count(Counter::kParks);
  return true;
}

bool M::end_sleep(bool resumed) {
  while (!resumed) {
    if (is_orphan()) return false;
    const std::uint32_t state = load<kRelaxed>(state_);
    if ((state & kPosted) != 0) {
      resumed = sleep(kUntilPosted);  // The poster saw it asleep, so a wake-up is coming.
    } else if (cas<kRelaxed>(state_, state, state & ~kAsleep)) {
      return false;
    }
  }
  add<kAcqRel>(state_, kOneSleep - (kClaimed | kPosted | kAsleep));
  return true;
}

bool M::sleep(platform::Timeout timeout) {
  if (is_thread()) return platform::semasleep(sema_, load<kRelaxed>(state_) / kOneSleep, timeout);
  const PublicDeadline deadline(timeout);
  return waiter_->suspend(waiter_->context, deadline.clock(), deadline.time());
}

void M::settle() {
  if ((load<kAcquire>(state_) & kClaimed) == 0) return;
  for (Retry retry; !is_posted() && retry.spin();) {
  }
  while (!park(kUntilPosted) && !is_orphan()) {
  }
}

void Wakeups::claim(M& m) {
  if (!m.claim()) return;
  m.due_at.set(platform::spin_clock());
  add(m);
}

void Wakeups::add(M& m) {
  m.next_wakeup = nullptr;
  *end_ = &m;
  end_ = &m.next_wakeup;
}

void Wakeups::post() {
  platform::WakeBatch batch;
  while (M* m = first_) {
    first_ = m->next_wakeup;
    m->post(batch);
  }
  if (batch.flush != nullptr) batch.flush(batch);
  end_ = &first_;
}

}  // namespace lock2::internal
