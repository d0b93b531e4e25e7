// The slow paths of enter, exit, wait and notify. Each reads the mark, takes one step for its state, and starts again
// if that step lost a race or only changed the state.
#include "lib/cond.hpp"
#include "lib/monitor/bias.hpp"
#include "lib/monitor/records.hpp"
#include "lib/mutex/lock2.hpp"
#include "lib/retry.hpp"

static_assert(sizeof(lock2_monitor_t) == 8);

namespace lock2::internal::monitor {
namespace {

// What a call returns, or kAgain if it must read the mark again. GCC would pass a std::optional through memory.
using Step = int;
constexpr Step kAgain = -1;

// Each look at a thin mark takes its cache line from the holder.
constexpr Nanos kThinPoll = 50;

Step done_if(bool succeeded) { return succeeded ? 0 : kAgain; }

bool take_thin(lock2_monitor_t& monitor, Mark mark) {
  return mark.replace(monitor.mark, Mark::thin(lock2_thread_self()));
}

int reenter(std::uint32_t& reentries) { return lock2_reentries_up(&reentries) ? 0 : EAGAIN; }

// One call to enter.
class Entry {
 public:
  Entry(lock2_monitor_t& monitor, lock2_clock_t clock, const timespec* time)
      : monitor_(monitor), clock_(clock), time_(time) {}

  explicit Entry(lock2_monitor_t& monitor) : monitor_(monitor), tries_(true) {}

  int run() {
    for (;;) {
      if (const Step step = from(Mark::in(monitor_.mark)); step != kAgain) return step;
    }
  }

 private:
  Step from(Mark mark) {
    if (mark.tag() == Tag::kFat) return from_fat(mark);
    if (mark.tag() == Tag::kFresh) return done_if(enter_biased(monitor_) || take_thin(monitor_, mark));
    return mark.tag() == Tag::kThin ? from_thin(mark) : from_biased(mark);
  }

  Step from_thin(Mark mark) {
    if (mark == Mark::unlocked()) return done_if(take_thin(monitor_, mark));
    if (!mark.is_mine()) return outwait(mark);
    if (!mark.is_full()) return done_if(mark.replace(monitor_.mark, mark.entered()));
    return inflate(monitor_, mark) ? kAgain : ENOMEM;
  }

  // A thin monitor is cheaper to pass between threads than a fat one, so a contender spins for a moment first.
  Step outwait(Mark held) {
    if (const int error = refusal()) return error;
    for (Spin spin(spin_time() / 8); spin.pause(kThinPoll);) {
      const Mark seen = Mark::in(monitor_.mark);
      if (seen.tag() != Tag::kThin) return kAgain;
      if (seen == Mark::unlocked() && take_thin(monitor_, seen)) return 0;
    }
    return contend(held);
  }

  Step from_biased(Mark mark) {
    const BiasedHold hold(mark, &monitor_);
    if (hold.is_inside()) {
      if (hold.is_mine()) return reenter(hold.reentries());
      if (const int error = refusal()) return error;
    }
    if (hold.is_mine() && mark.tag() == Tag::kBiased && hold.enter_with_fence(monitor_)) return 0;
    return hold.revoke(monitor_) ? contend(hold.revoking()) : kAgain;
  }

  Step from_fat(Mark mark) {
    Record& record = Record::of(mark);
    if (record.is_mine_for(monitor_)) return reenter(record.lock.reentries);
    const Pin pin(record);
    if (!pin.serves(monitor_)) {
      if (!pin.names(monitor_)) mark.replace(monitor_.mark, Mark::unlocked());
      return kAgain;
    }
    if (record.adopt_or_release(monitor_)) return reenter(record.lock.reentries);
    return lock_pinned(record);
  }

  Step lock_pinned(Record& record) const {
    lock2_mutex_t& mutex = record.lock.mutex;
    const bool is_free = tries_ ? try_lock(mutex.key) : try_take(mutex.key, 0);
    if (const int error = is_free ? 0 : tries_ ? EBUSY : lock_slow(mutex, nullptr, {clock_, time_})) return error;
    record.note_key();
    record.take_ownership(/*has_waited=*/!is_free);
    return 0;
  }

  // Another thread holds it as `held`. With no memory for a record, all that is left is to look again later.
  Step contend(Mark held) {
    if (const int error = refusal()) return error;
    retry_until([&] {
      const auto has_left = [&] { return held.tag() != Tag::kThin && !BiasedHold(held, &monitor_).is_inside(); };
      return inflate(monitor_, held) || has_left() || Mark::in(monitor_.mark) != held || refusal() != 0;
    });
    return kAgain;
  }

  // The error, if this call may not wait.
  [[nodiscard]] int refusal() const {
    if (tries_) return EBUSY;
    const Deadline deadline(clock_, time_);
    if (!deadline.is_valid()) return EINVAL;
    return deadline.has_passed() ? ETIMEDOUT : 0;
  }

  lock2_monitor_t& monitor_;
  bool tries_ = false;
  lock2_clock_t clock_ = LOCK2_CLOCK_MONOTONIC;
  const timespec* time_ = nullptr;
};

// `unconfirmed` is null, or a record that the caller has locked and then found not to be the monitor's.
LOCK2_NOINLINE int enter_any(lock2_monitor_t& monitor, lock2_clock_t clock, const timespec* deadline,
                             Record* unconfirmed = nullptr) {
  if (unconfirmed != nullptr) unconfirmed->release();
  return Entry(monitor, clock, deadline).run();
}

// Handles the commonest cases without a stack frame, and leaves the rest to enter_any.
int enter(lock2_monitor_t& monitor, lock2_clock_t clock, const timespec* deadline) {
  const Mark mark = Mark::in(monitor.mark);
  if (mark == Mark()) {
    Thread* bias = Threads::find_self();
    if (bias != nullptr && stays_suspended(*bias) && take_thin(monitor, mark)) return 0;
  }
  if (mark.tag() != Tag::kFat) return enter_any(monitor, clock, deadline);
  Record& record = Record::of(mark);
  if (record.is_mine_for(monitor)) return reenter(record.lock.reentries);
  if (!record.try_lock_unpinned(monitor)) return enter_any(monitor, clock, deadline);
  if (!record.is_settled_in(monitor)) return enter_any(monitor, clock, deadline, &record);
  record.take_ownership(/*has_waited=*/false);
  return 0;
}

// Whether the calling thread holds the monitor through `record`, which it adopts if need be.
bool owns(const lock2_monitor_t& monitor, Record& record) {
  if (record.is_mine_for(monitor)) return true;
  const Pin pin(record);
  return pin.serves(monitor) && record.adopt_or_release(monitor);
}

int exit_owned(Record& record) {
  if (!lock2_reentries_down(&record.lock.reentries)) record.exit();
  return 0;
}

Step exit_from(lock2_monitor_t& monitor, Mark mark) {
  if (mark.tag() == Tag::kFat) return owns(monitor, Record::of(mark)) ? exit_owned(Record::of(mark)) : EPERM;
  if (mark.tag() == Tag::kFresh) return EPERM;
  if (mark.tag() == Tag::kThin) return mark.is_mine() ? done_if(mark.replace(monitor.mark, mark.exited())) : EPERM;
  const BiasedHold hold(mark, &monitor);
  if (!hold.is_mine() || !hold.is_inside()) return EPERM;
  if (!lock2_reentries_down(&hold.reentries())) hold.leave();
  return 0;
}

LOCK2_NOINLINE int exit_any(lock2_monitor_t& monitor) {
  for (;;) {
    if (const Step step = exit_from(monitor, Mark::in(monitor.mark)); step != kAgain) return step;
  }
}

// The usual unlock would take the upper bits of the key for a list of `await` waiters. A record keeps a version there.
struct RecordLock : PlainLock {
  [[nodiscard]] int release() const {
    lock2_count_release(&mutex.hints);
    unlock2(mutex.key, &mutex.hints);
    return 0;
  }
};

int wait_on(Record& record, lock2_clock_t clock, const timespec* deadline) {
  const Pin pin(record);
  const std::uint32_t reentries = load<kRelaxed>(record.lock.reentries);
  store<kRelaxed>(record.lock.reentries, 0);
  lock2_recursive_set_owner(&record.lock, 0);
  store<kRelaxed>(record.waiting, load<kRelaxed>(record.waiting) + 1);
  const int error = internal::wait_on(record.wait_set, RecordLock{{record.lock.mutex, nullptr}}, nullptr,
                                      {clock, deadline}, spin_or_sleep);
  store<kRelaxed>(record.waiting, load<kRelaxed>(record.waiting) - 1);
  lock2_recursive_set_owner(&record.lock, lock2_thread_self());
  store<kRelaxed>(record.lock.reentries, reentries);
  return error;
}

int wait(lock2_monitor_t& monitor, lock2_clock_t clock, const timespec* deadline) {
  if (!lock2_monitor_held(&monitor)) return EPERM;
  if (!Deadline(clock, deadline).is_valid()) return EINVAL;
  for (;;) {
    const Mark mark = Mark::in(monitor.mark);
    if (mark.tag() == Tag::kFat) {
      Record& record = Record::of(mark);
      return owns(monitor, record) ? wait_on(record, clock, deadline) : EPERM;
    }
    if (mark.tag() == Tag::kBiased) {
      BiasedHold(mark, &monitor).revoke(monitor);
    } else if (!inflate(monitor, mark)) {
      return ENOMEM;
    }
  }
}

int notify(lock2_monitor_t& monitor, void (*signal)(lock2_cond_t*)) {
  if (!lock2_monitor_held(&monitor)) return EPERM;
  const Mark mark = Mark::in(monitor.mark);
  if (mark.tag() == Tag::kFat && load<kRelaxed>(Record::of(mark).waiting) != 0) {
    signal(&Record::of(mark).wait_set);
  } else {
    count(OtherCounter::kEmptyNotifications);
  }
  return 0;
}

}  // namespace
}  // namespace lock2::internal::monitor

int lock2_monitor_enter_slow(lock2_monitor_t* monitor, lock2_clock_t clock, const timespec* deadline) {
  return lock2::internal::monitor::enter(*monitor, clock, deadline);
}

bool lock2_monitor_try_enter_slow(lock2_monitor_t* monitor) {
  return lock2::internal::monitor::Entry(*monitor).run() == 0;
}

int lock2_monitor_exit_slow(lock2_monitor_t* monitor) {
  using namespace lock2::internal::monitor;
  const Mark mark = Mark::in(monitor->mark);
  const bool owned = mark.tag() == Tag::kFat && Record::of(mark).is_mine_for(*monitor);
  return owned ? exit_owned(Record::of(mark)) : exit_any(*monitor);
}

int lock2_monitor_wait_slow(lock2_monitor_t* monitor, lock2_clock_t clock, const timespec* deadline) {
  return lock2::internal::monitor::wait(*monitor, clock, deadline);
}

int lock2_monitor_notify(lock2_monitor_t* monitor) {
  return lock2::internal::monitor::notify(*monitor, lock2_cond_signal_slow);
}

int lock2_monitor_notify_all(lock2_monitor_t* monitor) {
  return lock2::internal::monitor::notify(*monitor, lock2_cond_broadcast_slow);
}
