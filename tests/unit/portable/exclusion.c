/* What every lock promises: exclusion, wake-ups, order, and a short life after the last unlock. */
#include <stdlib.h>

#include "ways.h"

static void fail_to_trylock(void *argument) {
  subject_t *subject = argument;
  CHECK(!subject->way->trylock(subject));
}

WAY_TEST(zeroed_memory_is_an_unlocked_lock) { check_as_new(subject); }

WAY_TEST(trylock_fails_while_another_thread_holds_it) {
  block(subject);
  run_threads(1, fail_to_trylock, subject);
  unblock(subject);
  check_as_new(subject);
}

/* Every so often a holder lingers, so that the others sleep, time out and are woken, on one CPU too. */
static void hammer(void *argument) {
  subject_t *subject = argument;
  const way_t *way = subject->way;
  uint64_t seed = lock2_atomic_add_u64_explicit(&subject->entries, 1, LOCK2_RELAXED);
  for (int round = 0; round < 2000; round++) {
    const struct timespec soon = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, random_below(&seed, 50000));
    const uint32_t choice = random_below(&seed, 4);
    if (choice == 0) {
      way->block(subject);
      const uint64_t seen = subject->guarded;
      CHECK(seen % 2 == 0);
      way->unblock(subject);
    }
    if (!(choice == 1 && way->trylock(subject)) &&
        !(choice == 2 && way->lock_until(subject, LOCK2_CLOCK_MONOTONIC, &soon) == 0)) {
      way->lock(subject);
    }
    subject->guarded++;
    if (random_below(&seed, 500) == 0) sleep_ns(50 * MICROSECOND);
    subject->guarded++;
    way->unlock(subject);
  }
}

WAY_TEST(no_update_is_lost_under_any_spin_schedule) {
  const lock2_spin_t before = lock2_spin_get();
  const char *const schedules[] = {"default", "off", "go", "1us+2"};
  for (size_t index = 0; index < COUNT_OF(schedules); index++) {
    lock2_spin_t schedule;
    assert_int_equal(lock2_spin_parse(schedules[index], &schedule), 0);
    assert_int_equal(lock2_spin_set(schedule), 0);
    run_threads(6, hammer, subject);
  }
  lock2_spin_set(before);
  assert_int_equal(subject->guarded, COUNT_OF(schedules) * 6 * 2000 * 2);
  check_as_new(subject);
}

WAY_TEST(one_unlock_lets_a_long_line_through) {
  pthread_t threads[40];
  block(subject);
  line_up(subject, threads, COUNT_OF(threads));
  unblock(subject);
  join_threads(threads, COUNT_OF(threads));
  assert_int_equal(subject->entries, COUNT_OF(threads));
}

typedef struct ticket {
  subject_t *subject;
  uint64_t served;
} ticket_t;

static void note_turn(void *argument) {
  ticket_t *ticket = argument;
  ticket->subject->way->lock(ticket->subject);
  ticket->served = ticket->subject->guarded++;
  ticket->subject->way->unlock(ticket->subject);
}

/* An unlock may wake two sleepers, who then race. */
static bool serves_in_order(subject_t *subject) {
  ticket_t tickets[8];
  pthread_t threads[COUNT_OF(tickets)];
  subject->guarded = 0;
  block(subject);
  for (size_t index = 0; index < COUNT_OF(tickets); index++) {
    tickets[index].subject = subject;
    threads[index] = start_asleep(note_turn, &tickets[index]);
    await_naps_over();
  }
  unblock(subject);
  join_threads(threads, COUNT_OF(threads));
  for (size_t index = 0; index < COUNT_OF(tickets); index++) {
    if (tickets[index].served < index / 2) return false;
  }
  return true;
}

/* A sleeper that is woken in vain loses its place, so not every round is in order. */
WAY_TEST(sleepers_are_woken_oldest_first) {
  int in_order = 0;
  for (int round = 0; round < 30 && in_order < 4; round++) in_order += serves_in_order(subject);
  assert_int_equal(in_order, 4);
}

typedef struct hogs {
  subject_t *subject;
  event_t stop;
  uint64_t sections;
} hogs_t;

static void hog(void *argument) {
  hogs_t *hogs = argument;
  while (!event_is_set(&hogs->stop)) {
    block(hogs->subject);
    for (const int64_t end = now_ns() + 20 * MICROSECOND; now_ns() < end;) continue;
    lock2_atomic_add_u64(&hogs->sections, 1);
    unblock(hogs->subject);
  }
}

WAY_TEST(threads_that_relock_at_once_starve_nobody) {
  hogs_t hogs = {.subject = subject};
  const pthread_t threads[] = {start_thread(hog, &hogs), start_thread(hog, &hogs), start_thread(hog, &hogs)};
  for (int round = 0; round < 10; round++) {
    const uint64_t sections = lock2_atomic_load_u64(&hogs.sections);
    AWAIT(lock2_atomic_load_u64(&hogs.sections) > sections + 2);
    enter(subject);
  }
  event_set(&hogs.stop);
  join_threads(threads, COUNT_OF(threads));
  assert_int_equal(subject->entries, 10);
}

enum { SHARERS = 4, OBJECTS = 300 };

typedef struct objects {
  subject_t *all[OBJECTS];
  uint32_t arrivals[OBJECTS];
} objects_t;

/* The idiom of a reference count under a lock. A late write shows in the poison, and a late read to a sanitizer. */
static void drop_references(void *argument) {
  objects_t *objects = argument;
  for (size_t index = 0; index < OBJECTS; index++) {
    subject_t *subject = objects->all[index];
    const way_t *way = subject->way;
    const uint32_t arrival = lock2_atomic_add_u32_explicit(&objects->arrivals[index], 1, LOCK2_RELAXED);
    if (arrival == 1) {
      way->block(subject);
      AWAIT(lock2_atomic_load_u32_explicit(&objects->arrivals[index], LOCK2_RELAXED) == SHARERS);
      subject->entries++;
      way->unblock(subject);
      continue;
    }
    for (bool counted = false; !counted;) {
      way->lock(subject);
      counted = subject->entries != 0;
      const bool last = counted && ++subject->guarded == SHARERS - 1;
      way->unlock(subject);
      if (last) poison(subject, sizeof *subject);
    }
  }
}

WAY_TEST(the_last_owner_may_free_it_while_earlier_unlocks_return) {
  objects_t objects = {0};
  for (size_t index = 0; index < OBJECTS; index++) {
    objects.all[index] = calloc(1, sizeof(subject_t));
    CHECK(objects.all[index] != NULL);
    objects.all[index]->way = subject->way;
  }
  run_threads(SHARERS, drop_references, &objects);
  for (size_t index = 0; index < OBJECTS; index++) {
    assert_true(is_poisoned(objects.all[index], sizeof(subject_t)));
    free(objects.all[index]);
  }
}

static void unblock_elsewhere(void *subject) { unblock(subject); }

WAY_TEST(another_thread_may_unlock_it) {
  block(subject);
  const pthread_t waiter = start_asleep(enter, subject);
  run_threads(1, unblock_elsewhere, subject);
  join_thread(waiter);
  check_as_new(subject);
}

WAY_TEST(a_copy_of_an_idle_lock_works) {
  check_as_new(subject);
  subject_t copy = *subject;
  block(subject);
  check_as_new(&copy);
  unblock(subject);
}

static void wait_and_keep_errno(void *argument) {
  subject_t *subject = argument;
  const struct timespec soon = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, 10 * MILLISECOND);
  const struct timespec invalid = {.tv_nsec = -1};
  errno = EDOM;
  CHECK(!subject->way->trylock(subject));
  CHECK(subject->way->lock_until(subject, LOCK2_CLOCK_MONOTONIC, &soon) == ETIMEDOUT);
  CHECK(subject->way->lock_until(subject, LOCK2_CLOCK_MONOTONIC, &invalid) == EINVAL);
  lock2_atomic_add_u64(&subject->entries, 1);
  enter(subject);
  CHECK(errno == EDOM);
}

WAY_TEST(no_call_changes_errno) {
  block(subject);
  const pthread_t waiter = start_thread(wait_and_keep_errno, subject);
  AWAIT(lock2_atomic_load_u64(&subject->entries) == 1);
  await_others_asleep();
  errno = ERANGE;
  unblock(subject);
  assert_int_equal(errno, ERANGE);
  join_thread(waiter);
}

TEST(the_locks_are_as_small_as_promised) {
  assert_true(sizeof(lock2_mutex_t) <= 16);
  assert_int_equal(sizeof(lock2_small_mutex_t), 4);
  assert_true(sizeof(lock2_cond_t) <= 16);
  assert_true(sizeof(lock2_rwlock_t) <= 40);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      WAY_CASES(zeroed_memory_is_an_unlocked_lock),
      WAY_CASES(trylock_fails_while_another_thread_holds_it),
      EXCLUSIVE_WAY_CASES(no_update_is_lost_under_any_spin_schedule),
      WAY_CASES(one_unlock_lets_a_long_line_through),
      EXCLUSIVE_WAY_CASES(sleepers_are_woken_oldest_first),
      WAY_CASES(threads_that_relock_at_once_starve_nobody),
      EXCLUSIVE_WAY_CASES(the_last_owner_may_free_it_while_earlier_unlocks_return),
      WAY_CASE(another_thread_may_unlock_it, mutex),
      WAY_CASE(another_thread_may_unlock_it, small_mutex),
      WAY_CASE(another_thread_may_unlock_it, reader),
      WAY_CASE(another_thread_may_unlock_it, writer_behind_reader),
      WAY_CASES(a_copy_of_an_idle_lock_works),
      WAY_CASES(no_call_changes_errno),
      CASE(the_locks_are_as_small_as_promised),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
