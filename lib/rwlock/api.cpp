// The calls of lock2_rwlock_t, which has the fair policy.
#include <lock2/held.h>

#include "lib/rwlock/holds.hpp"

static_assert(sizeof(lock2_rwlock_t) == 40);

namespace lock2::internal {
namespace {

int take_step(lock2_rwlock_t& rwlock, int step, const Deadline* deadline) {
  if (step == LOCK2_RWLOCK_WRITE) return write_lock(rwlock, Policy::kFair, deadline);
  if (step == LOCK2_RWLOCK_READ) return try_read_fast(rwlock) ? 0 : read_lock(rwlock, Policy::kFair, deadline);
  return step == LOCK2_RWLOCK_UPGRADABLE ? upgradable_lock(rwlock, deadline) : upgrade(rwlock, deadline);
}

LOCK2_NOINLINE void read_lock_or_abort(lock2_rwlock_t& rwlock) {
  if (read_lock(rwlock, Policy::kFair, &kNoDeadline) != 0) lock2_fatal("too many read locks on one rwlock");
}

}  // namespace
}  // namespace lock2::internal

void lock2_rwlock_rdlock_slow(lock2_rwlock_t* rwlock) {
  if (!lock2::internal::try_read_fast(*rwlock)) lock2::internal::read_lock_or_abort(*rwlock);
}

bool lock2_rwlock_rdunlock_slow(lock2_rwlock_t* rwlock) {
  return lock2::internal::try_read_unlock_fast(*rwlock) || lock2::internal::read_unlock(*rwlock);
}

void lock2_rwlock_wrlock_slow(lock2_rwlock_t* rwlock) {
  using namespace lock2::internal;
  write_lock(*rwlock, Policy::kFair, &kNoDeadline);
}

void lock2_rwlock_wrunlock_slow(lock2_rwlock_t* rwlock) {
  using namespace lock2::internal;
  write_unlock(*rwlock, Policy::kFair);
}

bool lock2_rwlock_try_slow(lock2_rwlock_t* rwlock, int step) {
  return lock2::internal::take_step(*rwlock, step, nullptr) == 0;
}

int lock2_rwlock_wait_slow(lock2_rwlock_t* rwlock, int step, lock2_clock_t clock, const timespec* deadline) {
  const lock2::internal::Deadline until(clock, deadline);
  return lock2::internal::take_step(*rwlock, step, &until);
}

void lock2_rwlock_downgrade_slow(lock2_rwlock_t* rwlock, bool upgradable) {
  lock2::internal::become_upgradable(*rwlock);
  if (!upgradable) lock2::internal::become_reader(*rwlock);
}

bool lock2_rwlock_is_written(const lock2_rwlock_t* rwlock) {
  using namespace lock2::internal;
  return (load<kRelaxed>(rwlock->drainer) & kIsInside) != 0;
}

bool lock2_rwlock_is_upgradable(const lock2_rwlock_t* rwlock) {
  using namespace lock2::internal;
  return Key::in(rwlock->writers.key).has(kUpgradable);
}

bool lock2_rwlock_is_held_slow(const lock2_rwlock_t* rwlock) {
  using namespace lock2::internal;
  return lock2_rwlock_is_written(rwlock) || lock2_rwlock_is_upgradable(rwlock) ||
         has_reader(*rwlock, Readers::of(*rwlock));
}
