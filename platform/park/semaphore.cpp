// Parking on an unnamed POSIX semaphore.
#include <pthread.h>
#include <semaphore.h>

#include "platform/posix/posix.hpp"

namespace lock2::platform {
namespace {

static_assert(sizeof(sem_t) <= sizeof(Sema));

sem_t* semaphore(Sema& sema) { return reinterpret_cast<sem_t*>(sema.storage); }

}  // namespace

void semacreate(Sema& sema) { sem_init(semaphore(sema), 0, 0); }

void semadestroy(Sema& sema) { sem_destroy(semaphore(sema)); }

bool semasleep(Sema& sema, std::uint32_t /*taken*/, Timeout timeout) {
  const KeepErrno keep_errno;
  const Timeout until = to_absolute(timeout);
  const timespec time = to_timespec(until.nanos);
  // These waits are cancellation points and locking is not, so mask them, unless the thread may be cancelled anywhere.
  int state = PTHREAD_CANCEL_ENABLE;
  const int type = defer_cancellation();
  if (type == PTHREAD_CANCEL_DEFERRED) pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
  int result = 0;
  do {
    result = until.kind == Timeout::Kind::kNever ? sem_wait(semaphore(sema))
                                                 : sem_clockwait(semaphore(sema), to_clockid(until.kind), &time);
  } while (result != 0 && errno == EINTR);
  if (type == PTHREAD_CANCEL_DEFERRED) pthread_setcancelstate(state, &state);
  resume_cancellation(type);
  return result == 0;
}

void semawakeup(Sema& sema) {
  const KeepErrno keep_errno;
  sem_post(semaphore(sema));
}

}  // namespace lock2::platform
