#include "ways.h"

static void mutex_lock(void *lock) { lock2_mutex_lock(lock); }
static bool mutex_trylock(void *lock) { return lock2_mutex_trylock(lock); }
static void mutex_unlock(void *lock) { lock2_mutex_unlock(lock); }
static int mutex_lock_until(void *lock, lock2_clock_t clock, const struct timespec *deadline) {
  return lock2_mutex_lock_until(lock, clock, deadline);
}

static void small_lock(void *lock) { lock2_small_mutex_lock(lock); }
static bool small_trylock(void *lock) { return lock2_small_mutex_trylock(lock); }
static void small_unlock(void *lock) { lock2_small_mutex_unlock(lock); }
static int small_lock_until(void *lock, lock2_clock_t clock, const struct timespec *deadline) {
  return lock2_small_mutex_lock_until(lock, clock, deadline);
}

static void recursive_lock(void *lock) { CHECK(lock2_recursive_lock(lock) == 0); }
static bool recursive_trylock(void *lock) { return lock2_recursive_trylock(lock); }
static void recursive_unlock(void *lock) { CHECK(lock2_recursive_unlock(lock) == 0); }
static int recursive_lock_until(void *lock, lock2_clock_t clock, const struct timespec *deadline) {
  return lock2_recursive_lock_until(lock, clock, deadline);
}

static void write_lock(void *lock) { lock2_rwlock_wrlock(lock); }
static bool write_trylock(void *lock) { return lock2_rwlock_trywrlock(lock); }
static void write_unlock(void *lock) { lock2_rwlock_wrunlock(lock); }
static int write_lock_until(void *lock, lock2_clock_t clock, const struct timespec *deadline) {
  return lock2_rwlock_wrlock_until(lock, clock, deadline);
}

static void read_lock(void *lock) { lock2_rwlock_rdlock(lock); }
static bool read_trylock(void *lock) { return lock2_rwlock_tryrdlock(lock); }
static void read_unlock(void *lock) { lock2_rwlock_rdunlock(lock); }
static int read_lock_until(void *lock, lock2_clock_t clock, const struct timespec *deadline) {
  return lock2_rwlock_rdlock_until(lock, clock, deadline);
}

const way_t mutex_way = {CALLS(mutex), mutex_lock, mutex_unlock, false};
const way_t small_mutex_way = {CALLS(small), small_lock, small_unlock, false};
const way_t recursive_way = {CALLS(recursive), recursive_lock, recursive_unlock, false};
const way_t writer_way = {CALLS(write), write_lock, write_unlock, false};
const way_t reader_way = {CALLS(read), write_lock, write_unlock, true};
const way_t writer_behind_reader_way = {CALLS(write), read_lock, read_unlock, false};

void enter(void *argument) {
  subject_t *subject = argument;
  subject->way->lock(subject);
  if (!subject->way->shared) subject->guarded++;
  lock2_atomic_add_u64_explicit(&subject->entries, 1, LOCK2_RELAXED);
  subject->way->unlock(subject);
}

void line_up(subject_t *subject, pthread_t *threads, size_t count) {
  for (size_t index = 0; index < count; index++) threads[index] = start_asleep(enter, subject);
  await_naps_over();
}

void check_as_new(subject_t *subject) {
  CHECK(subject->way->trylock(subject));
  subject->way->unlock(subject);
  block(subject);
  const uint64_t entries = lock2_atomic_load_u64(&subject->entries);
  pthread_t threads[2];
  line_up(subject, threads, 1);
  threads[1] = start_asleep(enter, subject);
  CHECK(lock2_atomic_load_u64(&subject->entries) == entries);
  unblock(subject);
  join_threads(threads, COUNT_OF(threads));
  CHECK(subject->entries == entries + COUNT_OF(threads));
}
