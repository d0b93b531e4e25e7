// Parking on an unnamed POSIX semaphore.
#include <pthread.h>
#include <semaphore.h>

#include <new>

#include "platform/park/no_futex.hpp"
#include "platform/posix/posix.hpp"

#ifdef __GLIBC__
#include "platform/posix/abandon_hook.hpp"
#endif

namespace lock2::platform {
namespace {

static_assert(sizeof(sem_t) <= sizeof(Sema::storage));

sem_t* semaphore_of(Sema& sema) { return std::launder(reinterpret_cast<sem_t*>(sema.storage)); }

// Semaphore waits are cancellation points and locking is not, so it masks them, unless the thread may be cancelled
// anywhere.
template <class Body>
bool without_cancellation_points(Body body) {
  int type = PTHREAD_CANCEL_DEFERRED;
  pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
  if (type != PTHREAD_CANCEL_DEFERRED) {
    pthread_setcanceltype(type, &type);
    return body();
  }
  int state = PTHREAD_CANCEL_ENABLE;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
  const auto restore = [state] { pthread_setcancelstate(state, nullptr); };
#ifdef __GLIBC__
  const bool result = unless_abandoned(body, restore);
#else
  const bool result = body();
#endif
  restore();
  return result;
}

}  // namespace

Parker parker() { return Parker::kSemaphore; }

void semacreate(Sema& sema) { sem_init(new (sema.storage) sem_t, 0, 0); }

void semadestroy(Sema& sema) { sem_destroy(semaphore_of(sema)); }

bool semasleep(Sema& sema, Timeout timeout) {
  const KeepErrno keep_errno;
  const Timeout until = to_absolute(timeout);
  const timespec time = to_timespec(until.nanos);
  return without_cancellation_points([&] {
    const int result = until.kind == Timeout::Kind::kNever
                           ? sem_wait(semaphore_of(sema))
                           : sem_clockwait(semaphore_of(sema), to_clockid(until.kind), &time);
    return result == 0 || errno == EINTR;
  });
}

void semawakeup(Sema& sema) {
  const KeepErrno keep_errno;
  sem_post(semaphore_of(sema));
}

}  // namespace lock2::platform
