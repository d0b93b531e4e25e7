// lock2_rwlock_t: the fair policy, and the notes that let a reader lock again.
#include <cerrno>

#include "lib/rwlock/rwlock.hpp"

namespace lock2::internal {
namespace {

constexpr Deadline kNoDeadline;

// Whether the caller may already hold a read lock on it. With no notes, assume so. That can starve a writer, but to
// assume the opposite could deadlock a nested read.
bool may_hold(lock2_rwlock_t& rwlock, ReadNotes* notes) {
  if (notes == nullptr) return true;
  if ((lock2_word_holder(&rwlock.word) & kShared) == 0) notes->forget(&rwlock);
  return lock2_rwlock_is_first_reader(&rwlock) || notes->has(&rwlock);
}

int note_hold(lock2_rwlock_t& rwlock, ReadNotes* notes, int error) {
  if (error == 0 && notes != nullptr) notes->add(&rwlock);
  return error;
}

void drop_note(lock2_rwlock_t& rwlock, ReadNotes* notes) {
  if (notes != nullptr && notes->remove(&rwlock)) return;
  if (lock2_rwlock_is_first_reader(&rwlock)) {
    lock2_rwlock_set_first_reader(&rwlock, 0);
  } else if (notes != nullptr) {
    notes->remove_untracked();
  }
}

int fair_read_lock(lock2_rwlock_t& rwlock, const Deadline* deadline) {
  const Reader reader;
  ReadNotes* notes = reader.notes();
  if (is_biased(rwlock) ? try_read_biased(rwlock, reader.slot(&rwlock, /*may_add=*/true)) : try_read_again(rwlock))
    return note_hold(rwlock, notes, 0);
  return note_hold(rwlock, notes, read_lock(rwlock, Policy::kFair, deadline, may_hold(rwlock, notes)));
}

LOCK2_NOINLINE void read_lock_or_abort(lock2_rwlock_t& rwlock) {
  if (fair_read_lock(rwlock, &kNoDeadline) != 0) lock2_fatal("too many read locks on one rwlock");
}

LOCK2_NOINLINE void fair_read_unlock(lock2_rwlock_t& rwlock) {
  drop_note(rwlock, Reader().notes());
  read_unlock(rwlock);
}

int fair_upgradable_lock(lock2_rwlock_t& rwlock, const Deadline* deadline) {
  ReadNotes* notes = Reader().notes();
  return note_hold(rwlock, notes, upgradable_lock(rwlock, deadline, may_hold(rwlock, notes)));
}

int fair_upgrade(lock2_rwlock_t& rwlock, const Deadline* deadline) {
  const int error = upgrade(rwlock, deadline);
  if (error == 0) drop_note(rwlock, Reader().notes());
  return error;
}

int take_step(lock2_rwlock_t& rwlock, int step, const Deadline* deadline) {
  if (step == LOCK2_RWLOCK_WRITE) return write_lock(rwlock, Policy::kFair, deadline);
  if (step == LOCK2_RWLOCK_READ) return fair_read_lock(rwlock, deadline);
  return step == LOCK2_RWLOCK_UPGRADABLE ? fair_upgradable_lock(rwlock, deadline) : fair_upgrade(rwlock, deadline);
}

}  // namespace
}  // namespace lock2::internal

void lock2_rwlock_rdlock_slow(lock2_rwlock_t* rwlock) {
  using namespace lock2::internal;
  if (is_biased(*rwlock)) {
    const KnownReader reader(rwlock);
    if (reader.notes != nullptr && try_read_biased(*rwlock, reader.slot)) return reader.notes->add(rwlock);
  }
  read_lock_or_abort(*rwlock);
}

bool lock2_rwlock_try_slow(lock2_rwlock_t* rwlock, int step) {
  return lock2::internal::take_step(*rwlock, step, nullptr) == 0;
}

int lock2_rwlock_wait_slow(lock2_rwlock_t* rwlock, int step, lock2_clock_t clock, const timespec* deadline) {
  const lock2::internal::Deadline until(clock, deadline);
  return lock2::internal::take_step(*rwlock, step, &until);
}

void lock2_rwlock_rdunlock_slow(lock2_rwlock_t* rwlock) {
  using namespace lock2::internal;
  const KnownReader reader(rwlock);
  if (reader.notes == nullptr || !reader.notes->remove_first(rwlock)) return fair_read_unlock(*rwlock);
  if (!is_biased(*rwlock) || !try_read_unlock_biased(*rwlock, reader.slot)) read_unlock(*rwlock);
}

void lock2_rwlock_wrunlock_slow(lock2_rwlock_t* rwlock) {
  using namespace lock2::internal;
  write_unlock(*rwlock, Policy::kFair);
}

void lock2_rwlock_downgrade_slow(lock2_rwlock_t* rwlock, bool upgradable) {
  using namespace lock2::internal;
  if (lock2_word_holder(&rwlock->word) != kLocked) return drop_upgradable(*rwlock);
  downgrade(*rwlock, upgradable ? kUpgradable : 0);
  note_hold(*rwlock, Reader().notes(), 0);
}
