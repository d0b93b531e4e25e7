#include "ways.h"

static void mutex_lock(subject_t *subject) { lock2_mutex_lock(&subject->mutex); }
static bool mutex_trylock(subject_t *subject) { return lock2_mutex_trylock(&subject->mutex); }
static void mutex_unlock(subject_t *subject) { lock2_mutex_unlock(&subject->mutex); }
static int mutex_lock_until(subject_t *subject, lock2_clock_t clock, const struct timespec *deadline) {
  return lock2_mutex_lock_until(&subject->mutex, clock, deadline);
}

static void small_lock(subject_t *subject) { lock2_small_mutex_lock(&subject->small_mutex); }
static bool small_trylock(subject_t *subject) { return lock2_small_mutex_trylock(&subject->small_mutex); }
static void small_unlock(subject_t *subject) { lock2_small_mutex_unlock(&subject->small_mutex); }
static int small_lock_until(subject_t *subject, lock2_clock_t clock, const struct timespec *deadline) {
  return lock2_small_mutex_lock_until(&subject->small_mutex, clock, deadline);
}

static void recursive_lock(subject_t *subject) { CHECK(lock2_recursive_lock(&subject->recursive) == 0); }
static bool recursive_trylock(subject_t *subject) { return lock2_recursive_trylock(&subject->recursive); }
static void recursive_unlock(subject_t *subject) { CHECK(lock2_recursive_unlock(&subject->recursive) == 0); }
static int recursive_lock_until(subject_t *subject, lock2_clock_t clock, const struct timespec *deadline) {
  return lock2_recursive_lock_until(&subject->recursive, clock, deadline);
}

static void write_lock(subject_t *subject) { lock2_rwlock_wrlock(&subject->rwlock); }
static bool write_trylock(subject_t *subject) { return lock2_rwlock_trywrlock(&subject->rwlock); }
static void write_unlock(subject_t *subject) { lock2_rwlock_wrunlock(&subject->rwlock); }
static int write_lock_until(subject_t *subject, lock2_clock_t clock, const struct timespec *deadline) {
  return lock2_rwlock_wrlock_until(&subject->rwlock, clock, deadline);
}

static void read_lock(subject_t *subject) { lock2_rwlock_rdlock(&subject->rwlock); }
static bool read_trylock(subject_t *subject) { return lock2_rwlock_tryrdlock(&subject->rwlock); }
static void read_unlock(subject_t *subject) { lock2_rwlock_rdunlock(&subject->rwlock); }
static int read_lock_until(subject_t *subject, lock2_clock_t clock, const struct timespec *deadline) {
  return lock2_rwlock_rdlock_until(&subject->rwlock, clock, deadline);
}

#define CALLS(prefix) prefix##_lock, prefix##_trylock, prefix##_lock_until, prefix##_unlock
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
