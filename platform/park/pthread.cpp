// Parking on a pthread mutex and condition variable, for systems such as macOS that have nothing simpler.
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
void create_cond(pthread_cond_t& cond) { pthread_cond_init(&cond, nullptr); }

void wait_for(Event& event, Nanos nanos) {
  const timespec time = to_timespec(nanos);
  pthread_cond_timedwait_relative_np(&event.woken, &event.mutex, &time);
}
#else
void create_cond(pthread_cond_t& cond) {
  pthread_condattr_t monotonic;
  pthread_condattr_init(&monotonic);
  pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
  pthread_cond_init(&cond, &monotonic);
  pthread_condattr_destroy(&monotonic);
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

void semacreate(Sema& sema) {
  Event& event = *new (sema.storage) Event{};
  pthread_mutex_init(&event.mutex, nullptr);
  create_cond(event.woken);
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
