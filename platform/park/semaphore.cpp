// Parking on an unnamed POSIX semaphore.
#include <pthread.h>
#include <semaphore.h>

#include <new>

#include "platform/posix/posix.hpp"

namespace lock2::platform {
namespace {

struct Semaphore {
  sem_t posts;
  std::uint32_t consumed;  // Ahead of `taken` if the sleeper was cancelled on its way back.
};
static_assert(sizeof(Semaphore) <= sizeof(Sema::storage));

Semaphore& semaphore_of(Sema& sema) { return *std::launder(reinterpret_cast<Semaphore*>(sema.storage)); }

struct Cancellation {
  int type;
  int state;
};

// Semaphore waits are cancellation points and locking is not, so mask them, unless the thread may be cancelled
// anywhere.
void mask(Cancellation& saved) {
  saved.type = defer_cancellation();
  if (saved.type == PTHREAD_CANCEL_DEFERRED) pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved.state);
}

void unmask(void* argument) {
  Cancellation& saved = *static_cast<Cancellation*>(argument);
  if (saved.type == PTHREAD_CANCEL_DEFERRED) pthread_setcancelstate(saved.state, &saved.state);
  resume_cancellation(saved.type);
}

}  // namespace

void semacreate(Sema& sema) { sem_init(&(new (sema.storage) Semaphore{})->posts, 0, 0); }

void semadestroy(Sema& sema) { sem_destroy(&semaphore_of(sema).posts); }

bool semasleep(Sema& sema, std::uint32_t taken, Timeout timeout) {
  Semaphore& semaphore = semaphore_of(sema);
  if (semaphore.consumed != taken) return true;
  const KeepErrno keep_errno;
  const Timeout until = to_absolute(timeout);
  const timespec time = to_timespec(until.nanos);
  Cancellation saved{};
  AbandonHook hook;
  mask(saved);
  push_abandon_hook(hook, unmask, &saved);
  int result = 0;
  do {
    result = until.kind == Timeout::Kind::kNever ? sem_wait(&semaphore.posts)
                                                 : sem_clockwait(&semaphore.posts, to_clockid(until.kind), &time);
  } while (result != 0 && errno == EINTR);
  if (result == 0) ++semaphore.consumed;
  pop_abandon_hook(hook);
  unmask(&saved);
  return result == 0;
}

void semawakeup(Sema& sema) {
  const KeepErrno keep_errno;
  sem_post(&semaphore_of(sema).posts);
}

}  // namespace lock2::platform
