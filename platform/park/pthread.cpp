// Parking on a pthread mutex and condition variable, for systems such as macOS that have nothing simpler.
#include <pthread.h>

#include <new>

#include "platform/posix/posix.hpp"

namespace lock2::platform {
namespace {

struct Parker {
  pthread_mutex_t mutex;
  pthread_cond_t woken;
  std::uint32_t wakeups;
};
static_assert(sizeof(Parker) <= sizeof(Sema));

Parker& parker_of(Sema& sema) { return *std::launder(reinterpret_cast<Parker*>(sema.storage)); }

// macOS cannot set a condition variable's clock, and has a relative wait instead.
#ifdef __APPLE__
void create_cond(pthread_cond_t& cond) { pthread_cond_init(&cond, nullptr); }

void wait_for(Parker& parker, Nanos nanos) {
  const timespec time = to_timespec(nanos);
  pthread_cond_timedwait_relative_np(&parker.woken, &parker.mutex, &time);
}
#else
void create_cond(pthread_cond_t& cond) {
  pthread_condattr_t monotonic;
  pthread_condattr_init(&monotonic);
  pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
  pthread_cond_init(&cond, &monotonic);
  pthread_condattr_destroy(&monotonic);
}

void wait_for(Parker& parker, Nanos nanos) {
  const timespec time = to_timespec(now(Timeout::Kind::kMonotonic) + nanos);
  pthread_cond_timedwait(&parker.woken, &parker.mutex, &time);
}
#endif

// Returns false if `until` had passed already.
bool wait_once(Parker& parker, Timeout until) {
  if (until.kind == Timeout::Kind::kNever) {
    pthread_cond_wait(&parker.woken, &parker.mutex);
    return true;
  }
  const Nanos slice = next_slice(until);
  if (slice != 0) wait_for(parker, slice);
  return slice != 0;
}

// Holds the parker's mutex. Cancellation is off meanwhile, as it would leave the mutex locked.
class Hold {
 public:
  explicit Hold(Parker& parker) : mutex_(parker.mutex) {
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

void semacreate(Sema& sema) {
  Parker& parker = *new (sema.storage) Parker{};
  pthread_mutex_init(&parker.mutex, nullptr);
  create_cond(parker.woken);
}

void semadestroy(Sema& sema) {
  pthread_cond_destroy(&parker_of(sema).woken);
  pthread_mutex_destroy(&parker_of(sema).mutex);
}

bool semasleep(Sema& sema, std::uint32_t taken, Timeout timeout) {
  Parker& parker = parker_of(sema);
  const Timeout until = to_absolute(timeout);
  const Hold hold(parker);
  while (parker.wakeups == taken) {
    if (!wait_once(parker, until)) return false;
  }
  return true;
}

// The signal is sent under the mutex, so the sleeper cannot destroy the condition variable before it.
void semawakeup(Sema& sema) {
  Parker& parker = parker_of(sema);
  const Hold hold(parker);
  ++parker.wakeups;
  pthread_cond_signal(&parker.woken);
}

}  // namespace lock2::platform
