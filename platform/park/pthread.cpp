// Parking on a pthread mutex and condition variable, for systems such as macOS that have nothing simpler.
#include <lock2/detail/base.h>
#include <pthread.h>

#include <new>

#include "platform/park/no_futex.hpp"
#include "platform/posix/posix.hpp"

namespace lock2::platform {
namespace {

struct Event {
  pthread_mutex_t mutex;
  pthread_cond_t woken;
  bool is_raised;
};
static_assert(sizeof(Event) <= sizeof(Sema::storage) && alignof(Event) <= alignof(Sema));

Event& event_of(Sema& sema) { return *std::launder(reinterpret_cast<Event*>(sema.storage)); }

// macOS cannot set a condition variable's clock, and has a relative wait instead.
#ifdef __APPLE__
bool create_cond(pthread_cond_t& cond) { return pthread_cond_init(&cond, nullptr) == 0; }

void wait_for(Event& event, Nanos nanos) {
  const timespec time = to_timespec(nanos);
  pthread_cond_timedwait_relative_np(&event.woken, &event.mutex, &time);
}
#else
bool create_cond(pthread_cond_t& cond) {
  pthread_condattr_t monotonic;
  if (pthread_condattr_init(&monotonic) != 0) return false;
  const bool created =
      pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC) == 0 && pthread_cond_init(&cond, &monotonic) == 0;
  pthread_condattr_destroy(&monotonic);
  return created;
}

void wait_for(Event& event, Nanos nanos) {
  const timespec time = to_timespec(now(Timeout::Kind::kMonotonic) + nanos);
  pthread_cond_timedwait(&event.woken, &event.mutex, &time);
}
#endif

// Returns false if `until` had passed already.
bool wait_once(Event& event, Timeout until) {
  if (until.kind == Timeout::Kind::kNever) {
    pthread_cond_wait(&event.woken, &event.mutex);
    return true;
  }
  const Nanos slice = next_slice(until);
  if (slice != 0) wait_for(event, slice);
  return slice != 0;
}

// Holds the event's mutex. Cancellation is off meanwhile, as it would leave the mutex locked.
class Hold {
 public:
  explicit Hold(Event& event) : mutex_(event.mutex) {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
    pthread_mutex_lock(&mutex_);
  }
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold() {
    pthread_mutex_unlock(&mutex_);
    pthread_setcancelstate(cancel_state_, &cancel_state_);
  }

 private:
  const KeepErrno keep_errno_;
  pthread_mutex_t& mutex_;
  int cancel_state_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace

Parker parker() { return Parker::kPthread; }

// On the BSDs these calls allocate, so they can fail. A lock call has no way to return that error.
void semacreate(Sema& sema) {
  const KeepErrno keep_errno;
  Event& event = *new (sema.storage) Event{};
  if (pthread_mutex_init(&event.mutex, nullptr) != 0 || !create_cond(event.woken)) {
    lock2_fatal("could not create the pthread mutex and condition variable that a thread sleeps on");
  }
}

void semadestroy(Sema& sema) {
  pthread_cond_destroy(&event_of(sema).woken);
  pthread_mutex_destroy(&event_of(sema).mutex);
}

bool semasleep(Sema& sema, Timeout timeout) {
  Event& event = event_of(sema);
  const Timeout until = to_absolute(timeout);
  const Hold hold(event);
  while (!event.is_raised) {
    if (!wait_once(event, until)) return false;
  }
  event.is_raised = false;
  return true;
}

void semawakeup(Sema& sema) {
  Event& event = event_of(sema);
  const Hold hold(event);
  event.is_raised = true;
  pthread_cond_signal(&event.woken);
}

}  // namespace lock2::platform
