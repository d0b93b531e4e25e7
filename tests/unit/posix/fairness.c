/* No role on a rwlock starves another, whatever the lock has been through. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>

#include "openings.h"
#include "suite.h"

typedef enum { READER, WRITER, INSPECTOR, UPGRADER, ROLES } role_t;
typedef enum { PLAIN, TIMED, TRY_FIRST, FORMS } form_t;

typedef struct calls {
  void (*lock)(lock2_rwlock_t *);
  int (*lock_until)(lock2_rwlock_t *, lock2_clock_t, const struct timespec *);
  bool (*trylock)(lock2_rwlock_t *);
  void (*unlock)(lock2_rwlock_t *);
} calls_t;

#define CALLS(kind) lock2_rwlock_##kind##lock, lock2_rwlock_##kind##lock_until, lock2_rwlock_try##kind##lock
static const calls_t calls[ROLES] = {{CALLS(rd), lock2_rwlock_rdunlock},
                                     {CALLS(wr), lock2_rwlock_wrunlock},
                                     {CALLS(up), lock2_rwlock_upunlock},
                                     {CALLS(up), lock2_rwlock_wrunlock}};

static void take(lock2_rwlock_t *rwlock, role_t role, form_t form) {
  const struct timespec later = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, PATIENCE);
  if (form == TIMED) {
    CHECK(calls[role].lock_until(rwlock, LOCK2_CLOCK_MONOTONIC, &later) == 0);
  } else if (form == PLAIN || !calls[role].trylock(rwlock)) {
    calls[role].lock(rwlock);
  }
  if (role == UPGRADER) lock2_rwlock_upgrade(rwlock);
}

typedef struct loopers {
  lock2_rwlock_t rwlock;
  role_t role;
  form_t form;
  uint32_t sections; /* Atomic. */
  event_t stop;
} loopers_t;

/* It sleeps in its sections, so that a waiter that is woken has a CPU. */
static void loop(void *argument) {
  loopers_t *loopers = argument;
  while (!event_is_set(&loopers->stop)) {
    take(&loopers->rwlock, loopers->role, loopers->form);
    lock2_atomic_add_u32(&loopers->sections, 1);
    sleep_ns(200 * MICROSECOND);
    calls[loopers->role].unlock(&loopers->rwlock);
  }
}

enum { MOST_PASSES = 40, VISITS = 5 };

/* A visitor that has lost its CPU is passed through no fault of the lock's, so this asks it of most visits. */
static bool lets_visitors_in(loopers_t *loopers, role_t role, uint64_t *seed) {
  int late = 0;
  for (int in_time = 0; in_time < VISITS && late < VISITS;) {
    const uint32_t earlier = lock2_atomic_load_u32(&loopers->sections);
    AWAIT(lock2_atomic_load_u32(&loopers->sections) != earlier);
    const uint32_t arrival = lock2_atomic_load_u32(&loopers->sections);
    take(&loopers->rwlock, role, (form_t)random_below(seed, FORMS));
    const uint32_t passes = lock2_atomic_load_u32(&loopers->sections) - arrival;
    calls[role].unlock(&loopers->rwlock);
    ++*(passes <= MOST_PASSES ? &in_time : &late);
  }
  return late < VISITS;
}

static void visit_in_every_role(role_t role, form_t form, size_t count, uint64_t *seed) {
  loopers_t loopers = {.role = role, .form = form};
  pthread_t threads[3];
  for (size_t index = 0; index < count; index++) threads[index] = start_thread(loop, &loopers);
  for (role_t visitor = READER; visitor < ROLES; visitor++) {
    if (lets_visitors_in(&loopers, visitor, seed)) continue;
    fprintf(stderr, "role %d starves behind %zu of role %d in form %d\n", visitor, count, role, form);
    CHECK(false);
  }
  event_set(&loopers.stop);
  join_threads(threads, count);
}

TEST(no_waiter_is_passed_more_than_40_times_by_threads_that_loop_in_any_role) {
  uint64_t seed = 1;
  for (role_t role = READER; role < ROLES; role++) {
    for (form_t form = PLAIN; form < FORMS; form++) {
      visit_in_every_role(role, form, 1, &seed);
      visit_in_every_role(role, form, 3, &seed);
    }
  }
}

typedef struct holder {
  lock2_rwlock_t *rwlock;
  event_t may_leave;
} holder_t;

static void read_until_told(void *argument) {
  holder_t *holder = argument;
  lock2_rwlock_rdlock(holder->rwlock);
  event_wait(&holder->may_leave);
  lock2_rwlock_rdunlock(holder->rwlock);
}

/* Whether the calling thread or a new one, neither of which is a reader, can pass a writer that waits for a third. */
static bool can_pass_a_writer(lock2_rwlock_t *rwlock) {
  holder_t holder = {.rwlock = rwlock};
  const pthread_t reader = start_asleep(read_until_told, &holder);
  const pthread_t writer = start_asleep(write_once, rwlock);
  const bool passes = lock2_rwlock_tryrdlock(rwlock);
  if (passes) lock2_rwlock_rdunlock(rwlock);
  const bool newcomer_passes = admits_a_reader(rwlock);
  event_set(&holder.may_leave);
  join_thread(reader);
  join_thread(writer);
  return passes || newcomer_passes;
}

static void *read_and_end(void *rwlock) {
  read_once(rwlock);
  return NULL;
}

/* The address of a thread's stack decides its identity. */
TEST(a_writer_keeps_its_turn_after_thousands_of_readers_have_come_and_gone) {
  enum { THREADS = 5000, STACK = 1 << 20, STEP = 1024 };
  char *stacks = aligned_alloc(STACK, (size_t)STACK * (2 + THREADS * STEP / STACK));
  lock2_rwlock_t rwlock = LOCK2_RWLOCK_INIT;
  pthread_attr_t attributes;
  CHECK(stacks != NULL && pthread_attr_init(&attributes) == 0);
  lock2_rwlock_rdlock(&rwlock);
  for (size_t index = 0; index < THREADS; index++) {
    pthread_t thread;
    CHECK(pthread_attr_setstack(&attributes, stacks + index * STEP, STACK) == 0);
    CHECK(pthread_create(&thread, &attributes, read_and_end, &rwlock) == 0);
    join_thread(thread);
  }
  lock2_rwlock_rdunlock(&rwlock);
  pthread_attr_destroy(&attributes);
  free(stacks);
  assert_false(can_pass_a_writer(&rwlock));
}

enum { MANY = 100 };

static void undo_reads(void *rwlocks) {
  for (size_t index = 0; index < MANY; index++) lock2_rwlock_rdunlock((lock2_rwlock_t *)rwlocks + index);
}

TEST(a_writer_keeps_its_turn_after_another_thread_has_undone_reads_of_many_locks) {
  lock2_rwlock_t rwlocks[MANY + 1] = {0};
  for (size_t index = 0; index < MANY; index++) lock2_rwlock_rdlock(&rwlocks[index]);
  run_threads(1, undo_reads, rwlocks);
  for (size_t index = 0; index <= MANY; index++) assert_false(can_pass_a_writer(&rwlocks[index]));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(a_writer_keeps_its_turn_after_thousands_of_readers_have_come_and_gone),
      CASE(a_writer_keeps_its_turn_after_another_thread_has_undone_reads_of_many_locks),
      CASE(no_waiter_is_passed_more_than_40_times_by_threads_that_loop_in_any_role),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
