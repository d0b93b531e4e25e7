#include "lib/rwlock/holds.hpp"

#include <algorithm>
#include <cerrno>

#include "lib/assert.hpp"
#include "lib/events.hpp"
#include "lib/park/park.hpp"

namespace lock2::internal {
namespace {

bool is_swept(const lock2_rwlock_t& rwlock, std::uint32_t group) { return (load<kSeqCst>(rwlock.swept) & group) != 0; }

// A lock that was freed or initialised again while it was read-locked has left entries behind. This lock makes none in
// a group until that is swept, so one that was there before then is such an entry. It is removed under the mutex, or a
// slow thread could remove a new entry that has taken its place. Returns false if the mutex is in use.
bool sweep(lock2_rwlock_t& rwlock, std::uint32_t group) {
  const auto stays = [&](std::uint64_t& entry, std::uint64_t value) {
    if (is_swept(rwlock, group)) return false;
    forget_parents_writer(rwlock, Policy::kFair);
    if (!try_take(rwlock.writers.key, kReservations)) return true;
    if (load<kSeqCst>(entry) == value && !is_swept(rwlock, group)) store<kSeqCst>(entry, 0);
    write_unlock(rwlock, Policy::kFair);
    return false;
  };
  if (is_swept(rwlock, group)) return true;
  if (find_entry(&rwlock, group, stays)) return false;
  update<kSeqCst>(rwlock.swept, [group](std::uint32_t seen) { return seen | group; });
  return true;
}

// Calls `stops` for the calling thread's row, and then its window, until it returns true. Returns whether it did.
template <class Stops>
bool find_place(ReaderTable* table, const void* lock, Stops stops) {
  return table != nullptr && (stops(Place::row_in(*table)) || stops(Place::window_in(*table, lock)));
}

// Returns the new entry and sets `group`, or returns null if there is no room.
std::uint64_t* add_entry(lock2_rwlock_t& rwlock, std::uint64_t flags, std::uint32_t& group) {
  std::uint64_t* added = nullptr;
  find_place(commons().readers.get_or_map(), &rwlock, [&](const Place& place) {
    return sweep(rwlock, group = place.group) &&
           (added = place.exchange(0, Place::entry_for(&rwlock) | flags)) != nullptr;
  });
  return added;
}

bool remove_entry(lock2_rwlock_t& rwlock, std::uint64_t flags) {
  return find_place(commons().readers.get(), &rwlock, [&](const Place& place) {
    return is_swept(rwlock, place.group) && place.exchange(Place::entry_for(&rwlock) | flags, 0) != nullptr;
  });
}

// Returns false if the lock bars new readers.
bool announce_reader(lock2_rwlock_t& rwlock) {
  const auto announced = [](Key seen) { return bars_readers(seen) ? seen : seen.with(kWasRead); };
  return !bars_readers(Key::update(rwlock.writers.key, announced));
}

// For a hold that the caller has just added to the count.
void add_note(lock2_rwlock_t& rwlock) {
  std::uint32_t group = 0;
  if (add_entry(rwlock, kCounted, group) == nullptr) {
    add<kSeqCst>(rwlock.untracked, 1);
  } else {
    Readers::update(rwlock, [group](Readers seen) { return seen.opened_to(group); });
  }
}

// Adds a hold to the count, if `allows` the value that `readers` then has.
template <class Allows>
int try_counted_hold(lock2_rwlock_t& rwlock, Allows allows) {
  for (;;) {
    const Readers seen = Readers::of(rwlock);
    if (!allows(seen)) return EBUSY;
    if (seen.count() >= LOCK2_RWLOCK_MAX_READERS) return EAGAIN;
    if (seen.replace(rwlock, seen.opened_to(0).plus_one())) break;
  }
  add_note(rwlock);
  return 0;
}

// While the caller's is the only hold, every note is of a hold that another thread has undone.
void remove_stale_notes(lock2_rwlock_t& rwlock) {
  const auto is_alone = [&rwlock] { return Readers::of(rwlock).has(Readers::kAlone); };
  if (const std::uint32_t stale = load<kSeqCst>(rwlock.untracked); is_alone()) cas<kSeqCst>(rwlock.untracked, stale, 0);
  find_entry(&rwlock, Readers::of(rwlock).groups_in_use(), [&](std::uint64_t& entry, std::uint64_t value) {
    if ((value & kCounted) != 0 && is_alone()) cas<kSeqCst>(entry, value, 0);
    return false;
  });
}

// Returns false if the count is 0.
bool lower_count(lock2_rwlock_t& rwlock) {
  for (;;) {
    const Readers seen = Readers::of(rwlock);
    if (seen.count() == 0) return false;
    const bool is_last = seen.count() == 1;
    if (is_last && seen.has(Readers::kHandedOver) && !seen.has(Readers::kAlone)) {
      if (seen.replace(rwlock, seen.with(Readers::kAlone))) remove_stale_notes(rwlock);
      continue;
    }
    const std::uint32_t ended = is_last ? Readers::kWriterAsleep | Readers::kHandedOver | Readers::kAlone : 0;
    if (!seen.replace(rwlock, seen.without(ended).minus_one())) continue;
    if (is_last && seen.has(Readers::kWriterAsleep)) {
      report_contended_release(&rwlock);
      unpark(Readers::counted_in(rwlock), kAll);
    }
    return true;
  }
}

// If `entry` is a hold, moves that to the count and leaves a note. The caller has a hold, so no writer is inside.
void move_to_count(lock2_rwlock_t& rwlock, std::uint64_t& entry) {
  for (std::uint64_t value = 0; names(value = load<kSeqCst>(entry), &rwlock) && (value & kCounted) == 0;) {
    const Readers before = Readers::update(rwlock, [](Readers seen) { return seen.plus_one(); });
    LOCK2_ASSERT(!before.has(Readers::kClosed));
    if (cas<kSeqCst>(entry, value, (value & ~kMarked) | kCounted)) return;
    lower_count(rwlock);
  }
}

void move_holds_to_count(lock2_rwlock_t& rwlock) {
  find_entry(&rwlock, Readers::of(rwlock).groups_in_use(), [&](std::uint64_t& entry, std::uint64_t /*value*/) {
    move_to_count(rwlock, entry);
    return false;
  });
}

// Returns whether `entry` was a marked hold of the calling thread's.
bool count_if_marked(lock2_rwlock_t& rwlock, std::uint64_t& entry) {
  const bool is_marked = load<kSeqCst>(entry) == (Place::entry_for(&rwlock) | kMarked);
  if (is_marked) move_to_count(rwlock, entry);
  return is_marked;
}

void count_marked_hold(lock2_rwlock_t& rwlock) {
  const auto counts = [&rwlock](std::uint64_t& entry) { return count_if_marked(rwlock, entry); };
  find_place(commons().readers.get(), &rwlock, [&](const Place& place) {
    return is_swept(rwlock, place.group) && std::any_of(place.first, place.first + place.length, counts);
  });
}

// The hold is another thread's, and nothing says whose. So all of them move to the count, where they are alike. An
// extra hold keeps kHandedOver up meanwhile, or else a new entry behind the scan could take the place of one ahead.
bool undo_foreign_hold(lock2_rwlock_t& rwlock) {
  const auto add_extra = [](Readers seen) {
    return seen.has(Readers::kClosed) ? seen : seen.plus_one().with(Readers::kHandedOver);
  };
  if (Readers::update(rwlock, add_extra).has(Readers::kClosed)) return false;
  move_holds_to_count(rwlock);
  lower_count(rwlock);
  return lower_count(rwlock);
}

}  // namespace

// `readers` is read before the key. If a writer has come in since the key was open, it has changed them.
bool confirm_or_undo(lock2_rwlock_t& rwlock, std::uint64_t& entry, std::uint32_t group) {
  for (;;) {
    const Readers seen = Readers::of(rwlock);
    if (seen.has(Readers::kHandedOver) || !announce_reader(rwlock)) break;
    if (!seen.accepts(group)) seen.replace(rwlock, seen.opened_to(group));
    if (is_confirmed(rwlock, group)) return true;
  }
  if (cas<kSeqCst>(entry, Place::entry_for(&rwlock), 0)) return false;
  // An entry that has been marked or counted meanwhile is a hold. Under kHandedOver it must not stay in the table.
  count_if_marked(rwlock, entry);
  return true;
}

int try_new_hold(lock2_rwlock_t& rwlock) {
  const auto is_open = [&rwlock](Readers /*read_before*/) { return announce_reader(rwlock); };
  if (!is_open({})) return EBUSY;
  std::uint32_t group = 0;
  std::uint64_t* entry = add_entry(rwlock, 0, group);
  return entry != nullptr && confirm_or_undo(rwlock, *entry, group) ? 0 : try_counted_hold(rwlock, is_open);
}

int try_hold_past_writer(lock2_rwlock_t& rwlock) {
  return try_counted_hold(rwlock, [](Readers seen) { return !seen.has(Readers::kClosed); });
}

int add_hold(lock2_rwlock_t& rwlock) {
  Key::update(rwlock.writers.key, [](Key seen) { return seen.with(kWasRead); });
  return try_new_hold(rwlock) == 0 ? 0 : try_counted_hold(rwlock, [](Readers /*seen*/) { return true; });
}

bool is_reader(lock2_rwlock_t& rwlock) {
  const std::uint32_t groups = Readers::of(rwlock).groups_in_use();
  const auto is_own = [own = Place::entry_for(&rwlock)](const std::uint64_t& entry) {
    return (load<kRelaxed>(entry) & ~(kCounted | kMarked)) == own;
  };
  return load<kRelaxed>(rwlock.untracked) != 0 || find_place(commons().readers.get(), &rwlock, [&](const Place& place) {
           return (groups & place.group) != 0 && std::any_of(place.first, place.first + place.length, is_own);
         });
}

// A hold is counted before its entry becomes a note, so the count is read again after the scan.
bool has_reader(const lock2_rwlock_t& rwlock, Readers seen) {
  const auto is_hold = [](std::uint64_t& /*entry*/, std::uint64_t value) { return (value & kCounted) == 0; };
  return seen.count() != 0 || find_entry(&rwlock, seen.groups_in_use(), is_hold) || Readers::of(rwlock).count() != 0;
}

// If all were marked, each reader could wake the writer. This way, those that leave before the marked one do not.
bool mark_a_hold(lock2_rwlock_t& rwlock) {
  return find_entry(&rwlock, Readers::of(rwlock).groups_in_use(), [](std::uint64_t& entry, std::uint64_t value) {
    return (value & kCounted) == 0 && cas<kSeqCst>(entry, value, value | kMarked);
  });
}

void wake_writer(lock2_rwlock_t& rwlock) {
  const Readers before = Readers::update(rwlock, [](Readers seen) { return seen.without(Readers::kWriterAsleep); });
  if (before.has(Readers::kWriterAsleep)) unpark(Readers::counted_in(rwlock), kAll);
}

// Other threads may mark an entry and then count it, so it is looked for in that order.
bool read_unlock(lock2_rwlock_t& rwlock) {
  if (remove_entry(rwlock, 0)) return true;
  count_marked_hold(rwlock);
  // A stale note is as good as any, since every hold is then in the count.
  const auto one_less = [](std::uint32_t seen) { return seen - std::min(seen, 1U); };
  const bool is_counted = remove_entry(rwlock, kCounted) || update<kSeqCst>(rwlock.untracked, one_less) != 0;
  return is_counted ? lower_count(rwlock) : undo_foreign_hold(rwlock);
}

}  // namespace lock2::internal
